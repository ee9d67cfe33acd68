"""What providers report after they have taken a mail."""

import json
import uuid
from datetime import timedelta
from itertools import permutations

import pytest
from django.utils import timezone

from leveling.mail import Suppression
from leveling.mail.events.dialects import WEBHOOKS
from leveling.models import Action, DeadLetter, Operation, OutboxEntry
from leveling.testing import drain
from tests.support.mailing import post_event
from tests.support.providers import LoseReply, PostmarkServer, Refuse, ResendServer, events

pytestmark = pytest.mark.filterwarnings("ignore::anymail.exceptions.AnymailNotSupportedWarning")

SENT = ["order_received", "confirmation_sent"]
MEANINGS = {
    "delivered": (["confirmation_delivered"], []),
    "soft": (["confirmation_undelivered"], []),
    "hard": (["confirmation_bounced"], ["bounced"]),
    "spam": (["confirmation_complained"], ["complained"]),
    "unsubscribe": ([], ["unsubscribed"]),
}
NOT_REPORTED = {("resend", "unsubscribe"), ("amazon_ses", "unsubscribe")}


def stored():
    return Operation.objects.filter(command="leveling.mail.event")


def reasons(address="ada@example.com"):
    return sorted(Suppression.objects.filter(address=address).values_list("reason", flat=True))


@pytest.fixture
def sent(front):
    receipt = front.order()
    drain()
    return receipt


@pytest.mark.parametrize("provider", WEBHOOKS)
def test_each_providers_events_are_understood(front, report, provider):
    kinds = [what for what in MEANINGS if (provider, what) not in NOT_REPORTED]
    receipts = {what: front.order(what, email=f"{what}@example.com") for what in kinds}
    drain()
    for what, receipt in receipts.items():
        assert report(what, receipt, f"{what}@example.com", provider=provider).status_code == 200
    drain(raise_errors=True)

    found = {what: (front.events(what)[2:], reasons(f"{what}@example.com")) for what in kinds}
    assert found == {what: MEANINGS[what] for what in kinds}


@pytest.mark.parametrize("provider", WEBHOOKS)
def test_a_request_is_refused_unless_it_has_the_sites_secret(db, settings, provider):
    body, headers = getattr(events, provider)("hard", str(uuid.uuid4()), "a@b.test", timezone.now())
    (name,) = events.secrets_of(provider)
    another = events.public_half(events.key_pair(7))  # a valid secret of every kind
    others_only = events.secrets_of("mailgun" if provider == "resend" else "resend")
    for setting in ({}, {name: ""}, {name: another}, others_only):
        settings.ANYMAIL = setting
        response = post_event(provider, body, headers)
        assert response.status_code == 401
        assert response["WWW-Authenticate"].startswith("Basic ")
    settings.ANYMAIL = events.secrets_of(provider)
    assert post_event(provider, "\xff{", events.JSON).status_code == 401
    assert not stored().exists()


def test_an_old_password_works_beside_a_new_one(db, settings):
    settings.ANYMAIL = {"WEBHOOK_SECRET": ["provider:new", events.PASSWORD]}
    request = events.postmark("hard", None, "ada@example.com", timezone.now())
    assert post_event("postmark", *request).status_code == 200


@pytest.mark.parametrize("body", ["", "[1]", "{", '{"RecordType": "Inbound"}'])
def test_a_body_that_is_no_event_is_a_bad_request(db, settings, body):
    settings.ANYMAIL = events.secrets_of("postmark")
    assert post_event("postmark", body, events.LOGIN).status_code == 400
    assert post_event("nobody", body, events.LOGIN).status_code == 404


def test_a_burst_is_one_write_and_an_odd_event_does_not_spoil_it(
    db, settings, django_assert_max_num_queries
):
    settings.ANYMAIL = events.secrets_of("mailjet")
    addresses = ["no address", "nul\0@example.com", None, *(f"{n}@a.test" for n in range(50))]
    burst = [json.loads(events.mailjet("hard", "?", to, timezone.now())[0])[0] for to in addresses]
    with django_assert_max_num_queries(6):
        assert post_event("mailjet", json.dumps(burst * 2), events.LOGIN).status_code == 200
    assert drain(raise_errors=True) == Suppression.objects.count() == 50


def test_repeats_in_any_order_leave_one_line_each(front, report):
    for number, order in enumerate(permutations(["delivered", "spam"])):
        receipt = front.order(f"A-{number}")
        drain()
        times = {what: timezone.now() for what in ("delivered", "spam")}
        for what in order * 2:
            assert report(what, receipt, at=times[what]).status_code == 200
            drain(twice=True)
        expected = [*SENT, "confirmation_delivered", "confirmation_complained"]
        assert front.events(f"A-{number}") == expected
    assert reasons() == ["complained"]


def test_one_bounce_in_two_of_postmarks_webhooks_counts_once(front, sent, report):
    assert [report(what, sent).status_code for what in ("hard", "deactivated")] == [200, 200]
    drain()
    assert front.events() == [*SENT, "confirmation_bounced"]
    assert list(stored().values_list("payload", flat=True)) == [""]


@pytest.mark.parametrize("days", [-3, 3])
def test_a_providers_wrong_clock_does_not_disorder_the_timeline(front, sent, report, days):
    report("delivered", sent, at=timezone.now() + timedelta(days=days))
    drain()
    front.update("shipped", 1)
    assert front.events() == [*SENT, "confirmation_delivered", "shipped"]


def test_resends_bounce_of_a_mail_to_several_people_suppresses_none(front, sent, report):
    report("hard", sent, ["ada@example.com", "bob@example.com"], provider="resend")
    drain()
    assert not Suppression.objects.exists()


def test_an_event_settles_an_unknown_mail(front, smtp, report, let_pass):
    smtp.fail(LoseReply())
    receipt = front.order()
    let_pass(minutes=1)
    assert front.status(receipt) == "unknown"
    report("hard", receipt)
    let_pass(minutes=1)

    assert (front.status(receipt), len(smtp.accepted)) == ("succeeded", 1)
    assert front.events() == [*SENT, "confirmation_bounced"]
    assert Action.objects.get(verb="mark done").reason == "postmark reports it as bounced"


def test_an_event_settles_a_mail_that_is_still_being_searched_for(front, send_through, report):
    postmark = send_through(PostmarkServer())
    postmark.fail(LoseReply())
    receipt = front.order()
    drain()
    report("delivered", receipt)
    drain()
    assert (front.events(), postmark.searches) == ([*SENT, "confirmation_delivered"], 0)


def test_an_event_waits_for_a_mail_that_is_under_way(front, send_through, report, let_pass):
    resend = send_through(ResendServer())
    resend.fail(LoseReply())
    receipt = front.order()
    drain()
    report("sent", receipt, provider="resend")
    drain()
    assert stored().get().status == "queued"
    resend.fail(Refuse(422))  # so the repeat cannot tell
    let_pass(minutes=3, steps=3)
    assert (front.events(), stored().get().status, len(resend.accepted)) == (SENT, "succeeded", 1)


def test_an_event_does_not_call_a_refused_mail_sent(front, smtp, report):
    smtp.fail(Refuse(450))
    smtp.fail(Refuse(550))
    receipts = [front.order("A-1"), front.order("A-2")]
    drain()
    for receipt in receipts:
        report("soft", receipt)
    drain()
    assert sorted(map(front.status, receipts)) == ["dead", "queued"]
    assert DeadLetter.objects.count() == 1


def test_an_event_cannot_complete_work_that_is_no_mail(front, report):
    job = front.post("/api/reports", {})
    OutboxEntry.objects.update(stage="unknown", in_doubt=True)
    report("delivered", job)
    drain()
    assert front.status(job) == "unknown"


def test_the_shops_endpoint_hears_of_each_bounce_once(transactional_db, front, report, listener):
    front.post("/api/webhooks", {"url": listener.url, "events": ["mail.bounced"]})
    receipt = front.order()
    drain()
    for what in ("soft", "hard", "hard", "spam"):
        report(what, receipt)
    drain(raise_errors=True)
    heard = [(each["order"], each["permanent"]) for each in listener.events("mail.bounced")]
    assert sorted(heard) == [("A-1", False), ("A-1", True)]
