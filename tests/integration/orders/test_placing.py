import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from leveling import Refused
from leveling.models import Operation
from leveling.testing import drain
from orders import placing
from orders.commands.confirmation import confirm
from orders.models import Order, RequestKey
from orders.schemas import OrderIn, ShopRequest
from tests.support import wait_until
from tests.support.shop import Storefront, an_order


def request_for(shop, key, reference="A-1", **changes):
    return ShopRequest(shop, key, OrderIn(**an_order(reference, **changes)))


def test_an_order_is_accepted_and_can_be_read_back(front):
    receipt = front.order("INV/2027 #1")
    assert receipt.status_code == 202
    assert receipt["Location"] == receipt.json()["status_url"]
    assert front.status(receipt) == "queued"

    order = front.read("INV/2027%20%231")
    assert (order["total"], order["status"]) == ("39.80", "placed")
    assert order["lines"] == an_order()["lines"]


def test_the_same_key_and_body_give_the_first_receipt(front, smtp):
    first = front.order(key="k")
    drain()
    assert front.order(key='"k"').json() == first.json()
    drain()
    assert len(smtp.accepted) == 1


def test_one_order_has_one_confirmation_whatever_keys_were_used(front, smtp):
    same_price = [{"name": "Mug", "quantity": 2, "unit_price": "19.9"}]
    assert front.order(key="hook").json() == front.order(key="return", lines=same_price).json()
    drain(twice=True)
    assert len(smtp.accepted) == 1
    assert front.events() == ["order_received", "confirmation_sent"]


def test_a_key_is_spent_on_every_endpoint_even_if_it_only_repeated_an_order(front):
    front.order(key="first")
    front.order(key="second")
    for key in ("first", "second"):
        assert front.order("A-2", key=key).status_code == 422
        assert front.order(key=key, email="bo@example.com").status_code == 422
        assert front.notify("password_reset", key=key).status_code == 422
    assert Operation.objects.count() == 1


def test_the_same_reference_with_other_contents_is_a_conflict_that_spends_no_key(front):
    front.order()
    conflict = front.order(key="k", email="bo@example.com")
    assert conflict.status_code == 409
    assert "A-1" in conflict.json()["detail"]
    assert front.order("A-2", key="k").status_code == 202


def test_an_order_replayed_after_its_records_were_pruned_sends_nothing(front, smtp):
    first = front.order(key="k")
    drain()
    Operation.objects.all().delete()
    RequestKey.objects.all().delete()

    assert front.order(key="k").json() == first.json()
    drain()
    assert len(smtp.accepted) == 1


def test_shops_share_neither_keys_nor_orders_nor_receipts(front, rival):
    receipt = front.order(key="k")
    assert rival.get("/api/orders/A-1").status_code == 404
    assert rival.update("cancelled", 1).status_code == 404
    assert rival.get(receipt["Location"]).status_code == 404
    assert rival.order(key="k", email="bo@example.com").status_code == 202


@pytest.mark.parametrize(
    ("changes", "field"),
    [
        ({"email": "ada@example.com\r\nBcc: eve@example.com"}, "email"),
        ({"reference": "A\n1"}, "reference"),
        ({"name": "A\0"}, "NUL"),
        ({"currency": "ABC"}, "currency"),
        ({"lines": []}, "lines"),
        ({"lines": [{"name": "Mug", "quantity": 0, "unit_price": "1"}]}, "quantity"),
        ({"lines": [{"name": "Mug", "quantity": 1, "unit_price": "1.999"}]}, "unit_price"),
        ({"langauge": "fr"}, "langauge"),
    ],
)
def test_a_bad_order_is_refused_by_field_and_stores_nothing(front, changes, field):
    refusal = front.post("/api/orders", an_order(**changes))
    assert refusal.status_code in {400, 422}
    assert refusal["Content-Type"] == "application/problem+json"
    assert field in refusal.json()["detail"]
    assert not (Order.objects.exists() or Operation.objects.exists())


def test_an_order_needs_a_shop_key_and_an_idempotency_key(front, client):
    assert Storefront(client, "shop_wrong").order().status_code == 401
    keyless = client.post(
        "/api/orders", an_order(), "application/json", headers=front.authorization
    )
    assert keyless.status_code == 400


def test_an_order_that_the_engine_refuses_leaves_nothing_behind(front, settings):
    usual, settings.LEVELING = settings.LEVELING, {**settings.LEVELING, "MAX_PAYLOAD_BYTES": 5}
    assert front.order(key="k").status_code == 413
    assert not (Order.objects.exists() or RequestKey.objects.exists())

    settings.LEVELING = usual
    assert front.order("A-2", key="k").status_code == 202


def test_twins_in_one_batch_are_answered_as_if_they_came_in_turn(shop):
    first, twin, other_key, other_body, conflict = placing.place.many(
        [
            request_for(shop, "a"),
            request_for(shop, "a"),
            request_for(shop, "b"),
            request_for(shop, "a", "A-2"),
            request_for(shop, "c", email="bo@example.com"),
        ]
    )
    assert first.operation_id == twin.operation_id == other_key.operation_id
    assert (other_body.status, conflict.status) == (422, 409)
    assert Order.objects.get().email == "ada@example.com"


def test_a_confirmation_shows_what_was_paid(front, smtp):
    coupon = {"name": "Coupon", "quantity": 1, "unit_price": "-5.00"}
    lines = [*an_order()["lines"], coupon]
    front.order(lines=lines, discount="1", shipping="4.90", tax="6.45", tax_included=True)
    drain()

    order, text = front.read(), " ".join(smtp.accepted[0].text.split())
    assert (order["discount"], order["tax"], order["total"]) == ("1.00", "6.45", "38.70")
    assert "Coupon -€5.00 Discount -€1.00 Shipping €4.90 Tax included €6.45 Total €38.70" in text


@pytest.mark.parametrize(
    ("locale", "shops", "used"),
    [
        ("fr-FR", "en", "fr"),
        ("FR_ca.UTF-8", "en", "fr"),
        ("en_GB", "fr", "en"),
        ("de", "fr", "fr"),
        ("fry", "en", "en"),
        ("", "fr", "fr"),
        (False, "en", "en"),
    ],
)
def test_a_locale_never_fails_an_order(front, shop, locale, shops, used):
    shop.language = shops
    shop.save()
    assert front.order(language=locale).status_code == 202
    assert front.read()["language"] == used


def test_a_hundred_orders_take_four_statements(shop):
    with CaptureQueriesContext(connection) as queries:
        answers = placing.place.many([request_for(shop, f"k{n}", f"A-{n}") for n in range(100)])
    assert not any(isinstance(answer, Refused) for answer in answers)
    # The rest is the engine's look at the backlog, once in a while.
    assert len([q for q in queries if re.search("orders_|leveling_operation", q["sql"])]) == 4
    assert len(queries) <= 8


@pytest.mark.parametrize("second_key", ["return", "hook"])
def test_an_order_confirmed_twice_at_once_gets_one_mail(transactional_db, shop, smtp, second_key):
    holding, commit = threading.Event(), threading.Event()

    def webhook():
        with transaction.atomic():
            (receipt,) = placing.place.many([request_for(shop, "hook")])
            holding.set()
            commit.wait()
        connection.close()
        return receipt

    def browser_return():
        receipt = placing.place(request_for(shop, second_key))
        connection.close()
        return receipt

    with ThreadPoolExecutor() as pool:
        try:
            first = pool.submit(webhook)
            wait_until(holding.is_set)
            second = pool.submit(browser_return)
            wait_until(someone_waits_for_a_lock)
            assert drain() == 0, "nothing may leave before the commit"
        finally:
            commit.set()

    assert first.result().operation_id == second.result().operation_id
    drain()
    assert len(smtp.accepted) == Order.objects.get().events.count() == 1


def test_an_order_rolled_back_sends_nothing(shop, smtp):
    with transaction.atomic():
        placing.place.many([request_for(shop, "k")])
        transaction.set_rollback(True)
    drain()
    assert not smtp.calls
    assert not confirm.progress(tenant=shop.slug, reference="A-1").total()


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]
