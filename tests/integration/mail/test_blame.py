"""Each provider's real refusals, through the relay, the permits and the worker."""

import pytest

from leveling import Job, Submission
from leveling.alerts import assessment, outages
from leveling.dependencies import controls
from leveling.mail import Mail, mail_command
from leveling.models import DeadLetter, OutboxEntry
from tests.support.commands import Note
from tests.support.fleet import Fleet
from tests.support.providers import PostmarkServer, Refuse, ResendServer, SmtpServer
from tests.support.providers.others import MailgunServer, SesServer

pytestmark = [pytest.mark.django_db, pytest.mark.slow]

NOT_VERIFIED = "Email address is not verified. The following identities failed the check"
ABOUT_ONE_RECIPIENT = [
    (SmtpServer, Refuse(450, "4.1.2 Recipient address rejected: Domain not found")),
    (SmtpServer, Refuse(452, "mailbox is over its daily receiving limit")),
    (SmtpServer, Refuse(451, "rate limit reached for this domain")),
    (SmtpServer, Refuse(550, "relay not permitted")),
    (SmtpServer, Refuse(530, "5.7.0 this list takes mail from members only")),
    (SmtpServer, Refuse(421, "closing")),
    (SmtpServer, Refuse(554, f"Message rejected: {NOT_VERIFIED}", step="DOT")),
    (PostmarkServer, Refuse(422, error=406)),
    (PostmarkServer, Refuse(422, error=412)),
    (ResendServer, Refuse(403, "You can only send testing emails to yourself", "validation_error")),
    (MailgunServer, Refuse(403, "Sandbox domains are for authorized recipients")),
    (SesServer, Refuse(400, NOT_VERIFIED, "MessageRejected")),
]
ABOUT_THE_ACCOUNT = [
    (SmtpServer, Refuse(553, "sender refused", step="MAIL"), "SMTP 553"),
    (SmtpServer, Refuse(554, "nobody has seen these words", step="DOT"), "SMTP 554"),
    (SmtpServer, Refuse(554, "5.7.1 Relay access denied"), "SMTP 554 5.7.1"),
    (SmtpServer, Refuse(554, "Access denied: no such permission", step="DOT"), "the sender"),
    (PostmarkServer, Refuse(422, error=400), "Postmark 422 (400)"),
    (PostmarkServer, Refuse(422, error=9999), "Postmark 422 (9999)"),
    (ResendServer, Refuse(403, error="invalid_api_key"), "invalid_api_key"),
    (ResendServer, Refuse(422, error="something_new"), "something_new"),
    (MailgunServer, Refuse(400), "mailgun 400"),
    (SesServer, Refuse(400, NOT_VERIFIED, "MessageRejected"), "not verified"),
]
BOUNCES = [
    (SmtpServer, Refuse(550, "5.1.1 no such user")),
    (PostmarkServer, Refuse(422, error=406)),
    (ResendServer, Refuse(422, "Invalid `to` field.", "validation_error")),
    (MailgunServer, Refuse(400, "to parameter is not a valid address")),
]


@pytest.fixture
def fleet(clock):
    return Fleet(clock)


@pytest.fixture
def write_to(own_commands):
    @mail_command("test.mail", owner="tests")
    def note(job: Job[Note]) -> Mail:
        return Mail(to=job.payload.text, subject="Hello", text="Hi")

    def submit(addresses):
        mails = enumerate(addresses)
        note.submit_many(Submission(Note(text=to), f"{number}:{to}") for number, to in mails)
        return addresses

    return submit


def named(name, count):
    return [f"{name}-{number}@example.com" for number in range(count)]


def has_taken(server, addresses):
    return lambda: sorted(mail.to for mail in server.accepted) == sorted(addresses)


def is_paused():
    return controls.load().is_paused("mail")


@pytest.mark.parametrize(("provider", "refusal"), ABOUT_ONE_RECIPIENT)
def test_one_recipient_with_many_mails_neither_holds_nor_pauses_the_rest(
    send_through, fleet, write_to, provider, refusal
):
    server = send_through(provider())
    server.fail(refusal, to="bad@example.com", times=None)
    write_to(["bad@example.com"] * 6)
    assert not fleet.run(6, until=is_paused)
    assert fleet.run(8, until=has_taken(server, write_to(named("good", 3))))
    assert not is_paused()


@pytest.mark.slow
@pytest.mark.parametrize(("provider", "refusal"), ABOUT_ONE_RECIPIENT)
def test_good_mail_behind_five_bad_recipients_leaves(
    send_through, fleet, write_to, provider, refusal
):
    server = send_through(provider())
    for address in write_to(named("bad", 5)):
        server.fail(refusal, to=address, times=None)
    fleet.run(3)
    assert fleet.run(45, until=has_taken(server, write_to(named("good", 20))))
    assert not is_paused()


def test_an_accented_mailbox_that_the_server_refuses_at_once_pauses_nobody(smtp, fleet, write_to):
    smtp.fail(Refuse(555, "SMTPUTF8 is not allowed here", step="MAIL"))
    write_to(["zoé@example.com"])
    fleet.run(5, until=lambda: smtp.calls)
    assert (len(smtp.calls), is_paused()) == (1, False)


@pytest.mark.parametrize(("provider", "refusal", "why"), ABOUT_THE_ACCOUNT)
def test_a_broken_account_pauses_after_a_few_and_gives_them_back(
    send_through, fleet, write_to, django_capture_on_commit_callbacks, provider, refusal, why
):
    server = send_through(provider())
    server.fail(refusal, times=None)
    everyone = write_to(named("good", 25))
    assert fleet.run(60, until=is_paused)
    assert len(server.calls) <= 20
    assert not DeadLetter.objects.filter(state="waiting").exists()
    assert not OutboxEntry.objects.filter(attempts__gt=0).exists()
    [alert] = outages.pauses(assessment.assess())
    assert why in alert.summary

    server.recover()
    with django_capture_on_commit_callbacks(execute=True):
        controls.resume("mail", by="someone", at_once=True)
    assert fleet.run(60, until=has_taken(server, everyone))


@pytest.mark.slow
@pytest.mark.parametrize(("provider", "bounce"), BOUNCES)
def test_an_old_list_that_begins_with_many_bounces_gets_through(
    send_through, fleet, write_to, provider, bounce
):
    server, gone, good = send_through(provider()), named("gone", 40), named("good", 10)
    for address in gone:
        server.fail(bounce, to=address, times=None)
    write_to([*gone[:20], *good[:5], *gone[20:], *good[5:]])

    assert fleet.run(300, step=2, until=lambda: not OutboxEntry.objects.exclude(stage="dead"))
    assert has_taken(server, good)()
    assert (DeadLetter.objects.filter(state="waiting").count(), is_paused()) == (40, False)


def keep_writing(fleet, write_to, *, hours):
    """Three new mails every two minutes."""
    everyone = []
    for number in range(hours * 30):
        everyone += write_to(named(f"at-{number}", 3))
        fleet.run(120, step=120 if number > 3 else 10)
    return everyone


@pytest.mark.parametrize("provider", [MailgunServer, PostmarkServer])
def test_hours_of_500_put_few_mails_in_doubt_and_the_rest_leave_afterwards(
    send_through, fleet, write_to, provider
):
    server = send_through(provider())
    server.fail(Refuse(500), times=None)
    everyone = keep_writing(fleet, write_to, hours=3)
    in_doubt = OutboxEntry.objects.filter(in_doubt=True).count()
    assert in_doubt <= 55
    assert "resume mail" in next(outages.breakers(assessment.assess())).step

    server.recover()
    assert fleet.run(3600, step=120, until=lambda: server.accepted)
    assert fleet.run(120, until=lambda: len(server.accepted) == len(everyone) - in_doubt)
    assert len({mail.to for mail in server.accepted}) == len(server.accepted)


def test_hours_of_500_at_resend_leave_no_mail_unknown(send_through, write_to, let_pass):
    server = send_through(ResendServer())
    server.fail(Refuse(500), times=None)
    everyone = write_to(named("good", 3))
    let_pass(hours=12, steps=24)
    server.recover()
    let_pass(minutes=1)
    assert has_taken(server, everyone)()
