"""What a campaign's file says against mailing someone also counts for later campaigns."""

from datetime import timedelta
from uuid import uuid4

import pytest
from django.core import mail
from django.utils import timezone

from leveling.testing import drain
from orders import optouts
from orders.campaigns import recipients, sending
from orders.models import OptOut
from orders.schemas import CampaignWords

ADA = "ada@example.com"
PLAIN = f"Email\nbob@example.com\n{ADA}"


@pytest.fixture
def start(shop):
    def start(text, key=None, send_at=None, **reading):
        listing = recipients.read(text.encode(), shop=shop, **reading)
        words = CampaignWords(subject="News", text="Tea", send_at=send_at)
        sending.start_from(listing, shop, key or uuid4().hex, words, skip_invalid=True)
        return listing

    return start


def saying(heading, value, other="yes"):
    return f'Email,"{heading}"\nbob@example.com,{other}\nADA@example.com,{value}'


def reason_for_ada(listing):
    return listing.lines[-1].reason


@pytest.mark.parametrize(
    ("file", "remembered"),
    [
        (saying("Accepts Email Marketing", "no"), True),
        (saying("Status", "unsubscribed", "active"), True),
        (saying("UNSUB_TIME", "2026-03-01", ""), True),
        (saying("Tags", '"vip, unsubscribed"'), True),
        (saying("Newsletter", ""), False),
        (saying("Status", "vip", "active"), False),
        (saying("do not send, reason", "The name is not valid.", ""), False),
    ],
)
def test_a_later_file_without_the_column_leaves_out_who_said_no(start, file, remembered):
    assert reason_for_ada(start(file, answers={"Status=vip": False}))
    assert ("earlier campaign" in reason_for_ada(start(PLAIN))) == remembered


def test_it_stops_marketing_by_every_route_and_no_other_mail(start, front, clock):
    start(f"Email\n{ADA}", send_at=timezone.now() + timedelta(hours=1))
    start(saying("Newsletter", "no"))
    front.campaign([ADA])
    front.notify("marketing", subject="News", text="Tea")
    front.order()
    clock.advance(timedelta(hours=2))
    drain()
    assert [each.subject for each in mail.outbox if ADA in str(each.to)] == [
        "Your order A-1 is confirmed"
    ]


def test_a_preview_remembers_nothing_and_another_shop_is_not_told(start, shop):
    recipients.read(saying("Newsletter", "no").encode(), shop=shop)
    assert not reason_for_ada(start(PLAIN))
    start(saying("Newsletter", "no"))
    shop.slug = "another"
    assert not recipients.read(PLAIN.encode(), shop=shop).left_out


@pytest.mark.parametrize(
    ("file", "agrees"),
    [
        (saying("Accepts Email Marketing", "yes"), True),
        (saying("Status", "subscribed", "subscribed"), True),
        (saying("Status", "active", "active"), False),
        (saying("Active", "yes"), False),
    ],
)
def test_only_a_plain_agreement_in_a_later_file_takes_it_back(start, file, agrees):
    start(saying("Newsletter", "no"))
    assert [not reason_for_ada(start(each)) for each in (file, PLAIN)] == [agrees] * 2
    drain()
    assert sum(ADA in str(each.to).lower() for each in mail.outbox) == 2 * agrees


def test_a_repeated_request_does_not_undo_what_a_later_file_said(start):
    start(saying("Newsletter", "yes"), key="first")
    start(saying("Newsletter", "no"))
    start(saying("Newsletter", "yes"), key="first")
    assert reason_for_ada(start(PLAIN))


def test_no_file_takes_back_the_use_of_an_unsubscribe_link(start, shop, client):
    start(saying("Newsletter", "no"))
    link = optouts.link(shop, ADA)
    assert [request(link).context["done"] for request in (client.get, client.post)] == [False, True]
    start(saying("Newsletter", "no"))
    for file in (saying("Newsletter", "yes"), PLAIN):
        assert "through a link" in reason_for_ada(start(file))


def test_nor_a_link_that_a_web_server_of_0_1_0_took_during_an_upgrade(start, shop):
    start(saying("Newsletter", "no"))
    OptOut.objects.get_or_create(pseudonym=shop.pseudonym(ADA))
    assert "through a link" in reason_for_ada(start(saying("Newsletter", "yes")))
