"""Resend and Postmark take many mails in one request."""

import json

import pytest
from django.core.exceptions import ImproperlyConfigured

from leveling.backends.mail import StoredMail, send
from leveling.mail import Attachment, Mail, providers
from leveling.models import DeadLetter, Operation, OutboxEntry
from leveling.recovery import restore
from leveling.testing import drain
from orders import erasure
from orders.models import Shop
from tests.support.providers import HangUp, LoseReply, PostmarkServer, Refuse, ResendServer

PEOPLE = [f"customer{number}@example.com" for number in range(5)]


@pytest.fixture(params=[ResendServer, PostmarkServer])
def provider(request, send_through):
    return send_through(request.param())


@pytest.fixture
def resend(send_through):
    return send_through(ResendServer())


@pytest.fixture
def order_all(front):
    return lambda: [front.order(f"A-{n}", email=address) for n, address in enumerate(PEOPLE)]


def mailed(provider):
    return sorted(mail.to for mail in provider.accepted)


def test_waiting_mail_shares_a_request_and_each_has_its_own_outcome(front, provider, order_all):
    provider.fail(Refuse(422, "Invalid `to` field", error=300), to=PEOPLE[1])
    receipts = order_all()
    drain()

    assert list(map(front.status, receipts)) == ["succeeded", "dead", *["succeeded"] * 3]
    assert (len(provider.calls), front.events("A-4")[-1]) == (1, "confirmation_sent")
    sent = Operation.objects.filter(ending="succeeded")
    assert {str(each.id): each.result["provider_id"] for each in sent} == {
        mail.tags["operation"]: mail.id for mail in provider.accepted
    }


def test_a_password_reset_leaves_alone_and_at_once(front, provider):
    receipt = front.notify("password_reset")
    drain()
    assert (front.status(receipt), len(provider.calls)) == ("succeeded", 1)


def test_a_lost_reply_costs_one_question_and_nobody_is_mailed_twice(
    front, provider, order_all, let_pass
):
    provider.fail(LoseReply())
    receipts = order_all()
    let_pass(minutes=1)

    assert (set(map(front.status, receipts)), mailed(provider)) == ({"succeeded"}, PEOPLE)
    assert len(provider.calls) + getattr(provider, "searches", 0) == 2


def test_a_crash_after_the_call_mails_nobody_twice(provider, order_all):
    order_all()
    drain(twice=True)
    assert mailed(provider) == PEOPLE


def test_a_throttled_batch_is_sent_later_and_costs_no_attempt(provider, order_all, let_pass):
    provider.fail(Refuse(429, retry_after=5))
    order_all()
    drain()
    assert set(OutboxEntry.objects.values_list("attempts", "in_doubt")) == {(0, False)}
    let_pass(seconds=6)
    assert (mailed(provider), len(provider.calls)) == (PEOPLE, 2)


@pytest.mark.parametrize("body", [[{"ErrorCode": 0, "MessageID": "1"}], {"data": [{"id": "1"}]}])
def test_a_reply_that_leaves_mails_out_puts_all_in_doubt(provider, order_all, body):
    provider.fail(Refuse(200, body=body))
    order_all()
    drain()
    assert list(OutboxEntry.objects.values_list("in_doubt", flat=True)) == [True] * len(PEOPLE)


def test_a_batch_that_never_reached_resend_is_sent_by_the_repeat(resend, order_all, let_pass):
    resend.fail(HangUp())
    resend.fail(Refuse(422, "Invalid `to` field"), to=PEOPLE[0], times=None)
    order_all()
    let_pass(minutes=2, steps=2)
    assert (mailed(resend), DeadLetter.objects.count()) == (PEOPLE[1:], 1)


def test_a_batch_keeps_its_key_through_an_outage_of_resend(front, resend, order_all, let_pass):
    resend.fail(Refuse(503), times=4)
    receipts = order_all()
    drain()
    [request] = set(OutboxEntry.objects.values_list("request_id", "in_doubt"))
    let_pass(seconds=1)
    assert set(OutboxEntry.objects.values_list("request_id", "in_doubt")) == {(request[0], True)}
    let_pass(minutes=5, steps=10)
    assert (set(map(front.status, receipts)), mailed(resend)) == ({"succeeded"}, PEOPLE)


def lose(change, numbers):
    shop = Shop.objects.get()
    for number in numbers:
        if change == "erased":
            erasure.erase(shop, PEOPLE[number], by="clerk")
        else:
            shop.orders.filter(reference=f"A-{number}").update(status="cancelled")


@pytest.mark.parametrize("lost", [1, 4])
@pytest.mark.parametrize("fault", [LoseReply(), HangUp()], ids=["taken", "never arrived"])
@pytest.mark.parametrize(("change", "ending"), [("erased", "cancelled"), ("cancelled", "unknown")])
def test_the_rest_of_a_batch_in_doubt_is_mailed_once_and_who_left_it_is_not_mailed_anew(
    front, resend, order_all, let_pass, change, ending, fault, lost
):
    resend.fail(fault)
    receipts = order_all()
    drain()
    lose(change, range(lost))
    let_pass(minutes=1)

    rest = "unknown" if isinstance(fault, LoseReply) else "succeeded"
    assert list(map(front.status, receipts)) == [ending] * lost + [rest] * (5 - lost)
    assert mailed(resend) == (PEOPLE if isinstance(fault, LoseReply) else PEOPLE[lost:])


@pytest.mark.parametrize(("lost_later", "ending"), [([], "succeeded"), ([1], "unknown")])
def test_the_reply_for_the_rest_of_a_batch_may_be_lost_too(
    front, resend, order_all, let_pass, lost_later, ending
):
    resend.fail(HangUp())
    resend.fail(LoseReply())
    receipts = order_all()
    drain()
    lose("erased", [0])
    let_pass(seconds=3)
    lose("erased", lost_later)
    let_pass(minutes=1)
    assert (set(map(front.status, receipts[2:])), mailed(resend)) == ({ending}, PEOPLE[1:])


def test_a_mail_that_is_wanted_again_does_not_count_as_sent_with_the_rest(
    front, resend, order_all, let_pass
):
    resend.fail(HangUp())
    resend.fail(LoseReply())
    receipts = order_all()
    drain()
    first = Shop.objects.get().orders.get(reference="A-0")
    lose("cancelled", [0, 1])
    let_pass(seconds=3)
    first.save()
    let_pass(minutes=1)
    assert mailed(resend) == PEOPLE[2:]
    assert list(map(front.status, receipts[:2])) == ["unknown"] * 2


def test_the_rest_of_a_batch_is_not_sent_after_its_key_has_expired(
    front, resend, order_all, let_pass
):
    resend.fail(LoseReply())
    receipts = order_all()
    drain()
    lose("erased", [0])
    resend.keys.clear()
    let_pass(hours=25, working=False)
    assert (set(map(front.status, receipts[1:])), mailed(resend)) == ({"unknown"}, PEOPLE)


@pytest.mark.django_db(transaction=True)
def test_a_part_of_a_batch_is_not_sent_while_another_part_may_still_ask(
    front, resend, order_all, let_pass
):
    resend.fail(HangUp())
    receipts = order_all()
    drain()
    newer = Operation.objects.filter(reference="A-0")
    newer.update(version=2)  # so this worker leaves it to another
    let_pass(seconds=5)
    newer.update(version=1)
    let_pass(minutes=1)
    assert (set(map(front.status, receipts)), mailed(resend)) == ({"succeeded"}, PEOPLE)


@pytest.mark.parametrize("lost", [0, 4])
def test_mail_that_the_last_release_called_for_is_not_repeated_as_a_batch(
    front, resend, order_all, let_pass, lost
):
    resend.fail(HangUp())
    receipts = order_all()[lost:]
    drain()
    lose("erased", range(lost))
    for entry in OutboxEntry.objects.all():
        stored = json.loads(entry.prepared)
        assert not providers.current().is_account(stored["account"])  # as that release asks
        entry.prepared = json.dumps(stored | {"account": providers.current().account})
        entry.save()
    let_pass(minutes=1)
    assert (set(map(front.status, receipts)), resend.accepted) == ({"unknown"}, [])


def test_postmark_may_show_a_batch_bit_by_bit(front, send_through, order_all, let_pass):
    postmark = send_through(PostmarkServer())
    postmark.fail(LoseReply())
    receipts = order_all()
    drain()
    postmark.messages, later = postmark.messages[:2], postmark.messages[2:]
    let_pass(seconds=5)
    assert list(map(front.status, receipts)).count("succeeded") == 2
    postmark.messages += later
    let_pass(minutes=1)
    assert (set(map(front.status, receipts)), mailed(postmark)) == ({"succeeded"}, PEOPLE)


def test_postmarks_unsubscribes_in_a_batch_are_no_dead_letters(front, send_through):
    postmark = send_through(PostmarkServer())
    postmark.fail(Refuse(422, error=406), to=PEOPLE[0])
    front.campaign(PEOPLE)
    drain()
    assert (mailed(postmark), OutboxEntry.objects.count()) == (PEOPLE[1:], 0)


def test_a_mail_with_a_file_or_another_sender_goes_apart(db, resend):
    changes = [{}, {"attachments": [Attachment("a.txt", b"a")]}, {"from_email": "b@b.test"}, {}, {}]
    for address, change in zip(PEOPLE, changes, strict=True):
        send.submit(StoredMail(mail=Mail(to=address, subject="Hello", text="Hello", **change)))
    drain()
    assert (mailed(resend), len(resend.calls)) == (PEOPLE, 3)


def test_the_url_sets_the_size_of_a_batch(send_through, mail_url, order_all):
    resend = send_through(ResendServer(), lambda server: f"{server.url}?batch=2")
    order_all()
    drain()
    assert (mailed(resend), len(resend.calls)) == (PEOPLE, 3)
    mail_url(f"{resend.url}?batch=101")
    with pytest.raises(ImproperlyConfigured, match="from 1 to 100"):
        providers.current()


def test_a_timeline_that_cannot_be_written_holds_back_only_its_own_mail(front, resend, order_all):
    receipts = order_all()
    Shop.objects.get().orders.get(reference="A-0").events.create(kind="confirmation_sent")
    drain()
    assert list(map(front.status, receipts)) == ["running", *["succeeded"] * 4]
    assert front.events("A-1") == ["order_received", "confirmation_sent"]


def test_a_request_that_a_backup_caught_under_way_is_not_repeated(resend, order_all, let_pass):
    resend.fail(HangUp())
    order_all()
    drain()
    # As if it had been refused after the backup, and its mails had gone in another request.
    restore.hold(by="operator")
    restore.settle({}, by="operator")
    let_pass(minutes=2, steps=2)
    assert (mailed(resend), OutboxEntry.objects.filter(stage="unknown").count()) == ([], 5)
