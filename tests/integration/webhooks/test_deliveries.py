from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.test import TestCase
from django.utils import timezone
from standardwebhooks import WebhookVerificationError

from leveling import Refused, webhooks
from leveling.admission import backlog_counts
from leveling.admission.controller import admission
from leveling.dependencies import tenant_controls
from leveling.models import DeadLetter, OutboxEntry, TenantState
from leveling.monitor.loop import Monitor
from leveling.outbox import interventions
from leveling.testing import drain
from leveling.webhooks import Delivery, housekeeping, rules
from leveling.webhooks.command import deliver
from tests.support.commands import declare, submit
from tests.support.fleet import Fleet
from tests.support.shop import stored_anywhere


def publish(number=1, **options):
    return webhooks.publish("invoice.paid", {"n": number, "to": "Zoé"}, tenant="acme", **options)


def states():
    return list(Delivery.objects.order_by("pk").values_list("state", flat=True))


@pytest.fixture
def told():
    endpoints = []

    def note(endpoint, **_):
        endpoints.append(endpoint.disabled_reason)

    webhooks.endpoint_disabled.connect(note)
    yield endpoints
    webhooks.endpoint_disabled.disconnect(note)


def test_an_event_reaches_once_the_endpoints_of_its_tenant_that_want_it(endpoint, listener, listen):
    others = listen()
    webhooks.add_endpoint(others.url, tenant="rival")
    webhooks.add_endpoint(others.url, tenant="acme", events=["invoice.voided"])
    with transaction.atomic():
        publish(0)
        transaction.set_rollback(True)
    assert [len(publish(key="first")) for _ in range(2)] == [1, 0]
    drain(raise_errors=True)

    (request,) = listener.requests
    secret = webhooks.secret_of(endpoint)
    event = request.verify(secret)
    assert (event["type"], event["data"]) == ("invoice.paid", {"n": 1, "to": "Zoé"})
    assert (others.requests, states()) == ([], ["delivered"])
    assert not stored_anywhere(secret.removeprefix("whsec_"))


def test_both_secrets_sign_until_the_overlap_ends(endpoint, listener, clock):
    old, new = webhooks.secret_of(endpoint), webhooks.rotate_secret(endpoint)
    for _ in range(2):
        publish()
        drain()
        clock.advance(timedelta(hours=25))

    during, after = listener.requests
    assert during.verify(old) == during.verify(new)
    assert after.verify(new)
    with pytest.raises(WebhookVerificationError):
        after.verify(old)


def test_a_secret_outlives_a_change_of_the_sites_key(endpoint, settings):
    secret = webhooks.secret_of(endpoint)
    settings.SECRET_KEY_FALLBACKS, settings.SECRET_KEY = [settings.SECRET_KEY], "new"
    housekeeping.keep_house()
    settings.SECRET_KEY_FALLBACKS = []
    assert webhooks.secret_of(webhooks.endpoints_of("acme").get()) == secret


def test_days_of_failure_disable_an_endpoint_and_a_replay_makes_up_for_them(
    endpoint, listener, clock, told
):
    listener.status, listener.text = 500, b"oops"
    publish()
    clock.run_for(timedelta(days=2))
    assert (states(), told) == (["pending"], [])
    assert backlog_counts.count({})[0] == {}, "a customer's outage is not the site's backlog"
    clock.run_for(timedelta(days=2))

    assert told == ["It accepted nothing for 3 days. Last: HTTP 500."]
    assert len(listener.requests) == len(Delivery.objects.get().tries) == len(rules.WAITS) + 1
    assert len({(each.id, each.body) for each in listener.requests}) == 1
    assert not DeadLetter.objects.exists()
    assert not OutboxEntry.objects.exists()

    publish(2), publish(3)
    with pytest.raises(Refused, match="Enable it first"):
        webhooks.replay(endpoint)
    listener.status, listener.text = 204, b""
    webhooks.enable(endpoint)
    assert webhooks.replay(endpoint, limit=2) == 2
    drain()
    assert states() == ["delivered", "delivered", "failed"]
    assert webhooks.replay(endpoint, until=Delivery.objects.latest("pk").created_at) == 0


@pytest.mark.slow
def test_one_bad_event_is_given_up_and_its_endpoint_stays(endpoint, listener, clock, told):
    listener.behave = lambda handler: b'"n":0' not in listener.requests[-1].body
    publish(0)
    for day in range(1, 5):
        clock.run_for(timedelta(days=1))
        publish(day)
        drain()
    assert (states(), told) == (["failed", *["delivered"] * 4], [])
    assert webhooks.endpoints_of("acme").get().state == "active"


def test_410_disables_at_once_and_tells_once(endpoint, listener, told):
    listener.status = 410
    publish(1), publish(2), publish(3)
    drain(raise_errors=True)
    assert (told, states()) == (["It answered 410 Gone."], ["failed"] * 3)


def test_a_410_from_the_old_url_does_not_disable_the_new_one(endpoint, listener, listen, clock):
    new = listen()

    def move(handler):
        webhooks.change_endpoint(endpoint, url=new.url)
        connection.close()
        return True

    listener.status, listener.behave = 410, move
    publish()
    clock.run_for(timedelta(seconds=10))
    assert (len(new.requests), states()) == (1, ["delivered"])


@pytest.mark.parametrize("status", [429, 503, 500])
def test_retry_after_is_obeyed(endpoint, listener, clock, status):
    listener.status, listener.headers = status, {"Retry-After": 600}
    publish()
    clock.run_for(timedelta(seconds=570))
    assert len(listener.requests) == 1
    listener.status = 200
    clock.run_for(timedelta(seconds=40))
    assert states() == ["delivered"]


def test_a_resend_replaces_the_retry_that_waits(endpoint, listener, clock):
    listener.status = 500
    (delivery,) = publish()
    drain()
    listener.status = 200
    webhooks.resend(delivery), webhooks.resend(delivery)
    clock.run_for(timedelta(minutes=1))
    assert [each["status"] for each in Delivery.objects.get().history] == [500, 200]
    assert [each.id for each in listener.requests] == [delivery.event_id] * 2


def test_what_is_cancelled_erased_or_removed_is_not_sent(endpoint, listener):
    publish(1)
    ids = list(OutboxEntry.objects.values_list("pk", flat=True))
    interventions.cancel(ids, by="ada", reason="mistake", description="")
    publish(2, reference="customer:7")
    assert webhooks.erase(reference="customer:7", tenant="rival") == 0
    assert webhooks.erase(reference="customer:7", tenant="acme") == 1
    drain()
    assert Delivery.objects.get().note == Delivery.CANCELLED
    publish(3)
    webhooks.remove_endpoint(endpoint)
    drain(raise_errors=True)
    assert (listener.requests, states()) == ([], [])


def test_a_full_backlog_fails_the_delivery_and_not_the_publisher(endpoint, configure):
    configure(MAX_BACKLOG=1)
    publish(1), publish(2)
    assert states() == ["pending", "failed"]
    with pytest.raises(Refused, match="Backlog full"):
        webhooks.replay(endpoint)


def test_more_endpoints_give_a_tenant_no_more_of_the_backlog(endpoint, listener, configure):
    configure(TENANT_SHARE=3 / deliver.max_backlog)
    webhooks.add_endpoint(listener.url, tenant="acme")
    webhooks.add_endpoint(listener.url, tenant="rival")
    publish(1), publish(2)
    webhooks.publish("invoice.paid", {}, tenant="rival")
    assert sorted(states()[:4]) == ["failed", *["pending"] * 3]
    assert states()[4] == "pending"


def test_endpoints_that_are_down_leave_room_for_the_others(
    transactional_db, listen, clock, configure
):
    configure(MAX_BACKLOG=80)
    down, healthy = listen(), listen()
    down.status = 503
    for tenant, listener in {"a": down, "b": down, "c": down, "up": healthy}.items():
        webhooks.add_endpoint(listener.url, tenant=tenant)
    for _ in range(5):
        webhooks.publish_many(webhooks.Event("paid", {}, tenant) for tenant in "abc" * 10)
        Fleet(clock).run(2)
        Monitor(broker=None).measure()
        admission.reset()

    assert Delivery.objects.filter(note=Delivery.TOO_MUCH).exists()
    webhooks.publish_many([webhooks.Event("paid", {}, "up")] * 10)
    assert Delivery.objects.filter(endpoint__tenant="up", state="pending").count() == 10
    submit(declare(), "business")


def test_a_new_url_ends_the_old_ones_wait_but_not_an_operators_pause(endpoint, listener):
    now = timezone.now()
    tenant_controls.pause("webhooks", endpoint.limited_as, by="ada")
    TenantState.objects.update(failing_since=now, open_until=now, held_until=now + timedelta(1))
    webhooks.change_endpoint(endpoint, url=f"{listener.url}/new")
    state = TenantState.objects.get()
    assert (state.held_to, state.paused_by) == (None, "ada")


def test_a_worker_refuses_a_name_that_has_come_to_mean_loopback(endpoint, listener, settings):
    settings.LEVELING_WEBHOOKS = {}
    webhooks.change_endpoint(endpoint, url=f"https://public.test:{listener.server_port}/")
    publish()
    drain(raise_errors=True)
    assert Delivery.objects.get().last_reply == "the address is not public"
    assert listener.connections == 0


def test_the_log_is_kept_for_30_days_unless_it_waits(endpoint, clock):
    publish(1)
    drain()
    publish(2)
    clock.advance(timedelta(days=31))
    housekeeping.keep_house()
    assert states() == ["pending"]


def test_an_endpoint_is_known_to_every_process_once_it_is_added(db, loopback_only, monkeypatch):
    assert not webhooks.has_endpoints("new")
    believed_elsewhere = set(webhooks.endpoints._absent)
    with TestCase.captureOnCommitCallbacks(execute=True):
        webhooks.add_endpoint("http://127.0.0.1/", tenant="new")
    monkeypatch.setattr(webhooks.endpoints, "_absent", believed_elsewhere)
    assert webhooks.has_endpoints("new")
