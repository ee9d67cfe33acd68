import io
import json

import pytest
from django.core.management import CommandError, call_command

from orders.campaigns import recipients


def listing_with(heading, *values, **options):
    rows = [f'p{n}@example.com,"{value}"' for n, value in enumerate(values)]
    return recipients.read("\n".join([f'Email,"{heading}"', *rows]).encode(), **options)


def mailed(listing):
    assert not listing.open_questions
    return [line.number for line in listing.recipients]


@pytest.mark.parametrize(
    ("heading", "yes", "no"),
    [
        ("Accepts Email Marketing", "yes", "no"),
        ("Accepts Marketing", "TRUE", ""),
        ("Email Marketing: Status", "subscribed", "not_subscribed"),
        ("Email Marketing Consent", "SUBSCRIBED", "NEVER_SUBSCRIBED"),
        ("Status", "active", "unsubscribed"),
        ("Member status", "Subscribed", "Non-subscribed"),
        ("Status", "confirmed", "pending"),
        ("Status", "subscribed", "transactional"),
        ("Statut", "Abonnée", "Désabonné"),
        ("EMAIL_BLACKLISTED", "No", "Yes"),
        ("emailBlacklisted", "false", "true"),
        ("Blocklisted", "", "1"),
        ("_SUBSCRIBED", "['email_marketing', 'sms_marketing']", "['sms_marketing']"),
        ("_BLOCKLISTED", "sms_marketing,transactional_email", "email_marketing"),
        ("OPT_IN", "Yes", ""),
        ("DOUBLE_OPT-IN", "Yes", "No"),
        ("UNSUB_TIME", "", "2026-03-01 10:00:00"),
        ("CLEAN_TIME", "", "3/1/2026 10:00"),
        ("UNSUB_REASON", "", "NORMAL"),
        ("Hard bounces", "0", "2"),
        ("Bounce", "", "hard"),
        ("Marketing opt-out", "N", "Y"),
        ("Do not email", "", "x"),
        ("No newsletter", "", "x"),
        ("Consent withdrawn", "no", "yes"),
        ("Newsletter (yes/no)", "yes", "no"),
        ("Opt in/opt out", "Opt-in", "Opt-out"),
        ("Désinscrit", "FAUX", "VRAI"),
        ("Accepte le marketing", "oui", "non"),
        ("mailchimp_woocommerce_is_subscribed", "1", "0"),
        ("Active", "1", "0"),
        ("Tags", "vip, tea", "vip, do-not-email"),
        ("Any name at all", "fine", "Bounced"),
        ("", "", "opted out"),
    ],
)
def test_whoever_said_no_is_left_out_whatever_the_column_is_called(heading, yes, no):
    listing = listing_with(heading, yes, no)
    assert mailed(listing) == [2]
    assert heading in listing.left_out[0].reason and no in listing.left_out[0].reason


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("Accepts SMS Marketing", "no"),
        ("SMS_BLACKLISTED", "Yes"),
        ("SMS status", "unsubscribed"),
        ("Tax Exempt", "no"),
        ("State", "OR"),
        ("Email Type", "html"),
        ("Emails opened", "0"),
        ("Contact ID", ""),
        ("Financial Status", "pending"),
        ("OPTIN_TIME", ""),
        ("DOUBLE_OPT-IN", ""),
        ("Unsubscribe URL", "https://example.com/u/1"),
        ("Company", "Cleaned Carpets"),
    ],
)
def test_a_column_about_something_else_leaves_nobody_out(heading, value):
    assert mailed(listing_with(heading, value)) == [2]


@pytest.mark.parametrize(
    ("heading", "value"),
    [
        ("Status", "vip"),
        ("Status", ""),
        ("Accepts Marketing", ""),
        ("Newsletter", "maybe"),
        ("Unsubscribed", "?"),
        ("Subscribed/Unsubscribed", "yes"),
        ("Consent date", ""),
        ("Email OK", "no"),
        ("Special offers", "FALSE"),
    ],
)
def test_a_value_that_cannot_be_read_is_asked_about(heading, value):
    asking = listing_with(heading, value)
    assert [question.id for question in asking.open_questions] == [f"{heading}={value}"]
    assert not asking.recipients
    assert mailed(listing_with(heading, value, answers={f"{heading}={value}": True})) == [2]
    assert mailed(listing_with(heading, value, answers={f"{heading}={value}": False})) == []


def test_many_unknown_values_are_one_question_whose_answer_overrules_no_refusal():
    values = ["unsubscribed", *(f"tier {n}" for n in range(20))]
    assert [question.id for question in listing_with("Status", *values).questions] == ["Status=*"]
    assert mailed(listing_with("Status", *values, answers={"Status=*": True})) == [*range(3, 23)]


def test_a_no_on_any_line_or_in_any_column_counts():
    listing = recipients.read(
        b"Email,Accepts Marketing,Status,Note\n"
        b'a@example.com,yes,active,"two\nlines"\n'
        b"A@example.com,no,active\n"
        b"b@example.com,yes,bounced\n"
        b"c@example.com,,active\n"
        b"d@example.com,yes\n"
        b"d@example.com,\n"
        b",no\n"
    )
    assert (mailed(listing), listing.errors) == ([7], [])
    assert listing.left_out[0].number == 2 and "On line 4" in listing.left_out[0].reason


@pytest.mark.parametrize(("status", "lines"), [("subscribed", [2]), ("nonsubscribed", [])])
def test_mailchimp_names_the_status_in_the_files_name(status, lines):
    assert mailed(listing_with("LEID", 1, file_name=f"{status}_members_export_1a.csv")) == lines


def test_a_dry_run_as_json_names_every_line_that_is_left_out(tmp_path):
    def dry_run(*options):
        printed = io.StringIO()
        arguments = [tmp_path / "list.csv", "--dry-run", "--json", *options]
        call_command("send_campaign", *arguments, stdout=printed, stderr=io.StringIO())
        return json.loads(printed.getvalue())

    rows = ["yes@example.com,Ana,active", "no@example.com,Ben,gone", "nobody,Cy,active"]
    (tmp_path / "list.csv").write_text("\n".join(["Email,Name,Status", *rows]))
    with pytest.raises(CommandError, match=r"“gone” on line 3.*--leave-out"):
        dry_run()
    answer = dry_run("--leave-out", "Status=gone")
    assert answer["recipients"] == [{"email": "yes@example.com", "name": "Ana"}]
    assert [line["line"] for line in answer["left_out"]] == [3, 4]


def test_letters_mean_the_same_however_they_are_encoded():
    values = ["fid\u00e8le", "fide\u0300le", "\uff41\uff43\uff54\uff49\uff56\uff45"]
    listing = listing_with("E\u0301tat", *values, answers={"\u00c9tat=fid\u00e8le": True})
    assert mailed(listing) == [2, 3, 4]
