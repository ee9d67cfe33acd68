"""One tenant's failures concern that tenant alone."""

from datetime import timedelta

import pytest

from leveling import (
    Dependency,
    Job,
    Limit,
    Reject,
    Retry,
    Status,
    Throttled,
    Unavailable,
    batch_command,
)
from leveling.alerts import assessment
from leveling.alerts.diagnosis import diagnose
from leveling.core import registry
from leveling.core.pressure import Level
from leveling.db import clock as engine_clock
from leveling.dependencies import controls, tenant_breaker
from leveling.models import OutboxEntry, TenantState
from leveling.monitor import measurement
from leveling.outbox import delays
from leveling.recovery import withheld
from leveling.relay import selection
from leveling.worker.execution import execute
from tests.support import wait_until
from tests.support.commands import Note, declare_call, status, submit
from tests.support.console import verb
from tests.support.fleet import warm_up
from tests.support.tenants import declare_hook, depth, send

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("error", [Unavailable("HTTP 503"), ConnectionError()])
def test_a_tenant_that_is_down_is_held_and_probed_while_the_others_go_on(fleet, remote, error):
    hook = declare_hook(remote, concurrency=20)
    remote.faults["down"] = error
    send(hook, "down", 40)
    fleet.run(3)
    first_calls = remote.calls["down"]
    send(hook, "up", 30)
    assert fleet.run(2, until=lambda: remote.taken["up"] == 30)
    fleet.run(60, step=5)

    assert 2 <= remote.calls["down"] - first_calls <= 8
    assert measurement.measure().dependencies["hooks"].breaker == "closed"
    assert (depth(hook).held, depth(hook).oldest_age) == (40, 0)
    assert fleet.run(1, until=lambda: not selection.count_ready({hook.name: 100}))

    remote.faults.clear()
    assert fleet.run(30, step=2, until=lambda: remote.taken["down"] == 40)


def test_an_outage_costs_no_attempts_although_other_tenants_succeed(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["down"] = Unavailable("HTTP 503")
    id = send(hook, "down", 1)
    for n in range(10):
        send(hook, "up", 1, prefix=str(n))
        fleet.run(30, step=15)
    entry = OutboxEntry.objects.get(pk=id)
    assert (entry.attempts, entry.failures > 6) == (0, True)


def test_one_bad_item_does_not_hold_its_tenant_and_pays_in_the_end(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["bad"] = Unavailable("HTTP 503")
    bad = submit(hook, "bad", tenant="a")
    assert fleet.run(200, step=15, until=TenantState.objects.exclude(open_until=None).exists)
    for n in range(8):
        good = submit(hook, f"good-{n}", tenant="a")
        fleet.run(0.01, step=0.01)
        assert status(good) == Status.SUCCEEDED
        fleet.run(32, step=16)
    assert OutboxEntry.objects.get(pk=bad).attempts > 0


def test_a_retry_opens_the_breaker_and_still_uses_attempts(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["down"] = Retry("HTTP 500")
    send(hook, "down", 8)
    fleet.run(20, step=4)
    assert TenantState.objects.get().is_down
    assert sum(OutboxEntry.objects.values_list("attempts", flat=True)) == remote.calls["down"]


def test_a_tenant_that_rejects_everything_pauses_nothing(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["gone"] = Reject("HTTP 404")
    send(hook, "gone", 30)
    fleet.run(5)
    assert (depth(hook).dead, controls.load().is_paused("hooks")) == (30, False)


@pytest.mark.parametrize(("confirmed", "held_for"), [(True, 120), (False, 15)])
def test_a_throttle_holds_only_its_tenant(fleet, remote, confirmed, held_for):
    hook = declare_hook(remote)
    remote.faults["first"] = Throttled(timedelta(seconds=120), confirmed=confirmed)
    submit(hook, "first", tenant="a")
    fleet.run(1)
    send(hook, "a", 3)
    send(hook, "b", 3)
    fleet.run(held_for - 3, step=(held_for - 3) / 3)
    assert remote.taken == {"b": 3}
    fleet.run(5)
    assert remote.taken == {"a": 3, "b": 3}


def test_refused_credentials_pause_only_their_tenant(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["a"] = Unavailable("HTTP 401", pause=True, confirmed=True)
    send(hook, "a", 1)
    fleet.run(1)
    send(hook, "b", 1)
    fleet.run(60, step=20)
    assert (remote.calls, TenantState.objects.get().reason) == ({"a": 1, "b": 1}, "HTTP 401")

    remote.faults.clear()
    verb("resume", "hooks", "--tenant=a")
    assert fleet.run(3, until=lambda: remote.taken["a"])


def test_many_tenants_that_are_down_get_few_probes_and_warn_if_nothing_succeeds(fleet, remote):
    hook = declare_hook(remote, concurrency=100)
    now = engine_clock.read()
    for tenant in map(str, range(60)):
        down = {"failing_since": now, "open_until": now, "subjects": list("abcde")}
        TenantState.objects.create(name="hooks", tenant=tenant, waited_at=now, **down)
        send(hook, tenant, 2)
    for _ in range(3):
        fleet.relay.step()
        fleet.advance(1)
    assert (depth(hook).ready + depth(hook).dispatched, depth(hook).held) == (5, 120)
    [finding] = [each for each in diagnose(assessment.assess()) if each.kind == "tenants"]
    assert (finding.size, finding.severity) == (60, Level.WARN)


def test_the_failures_of_a_tenant_that_is_down_do_not_wake_the_relay_later(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["a"] = Unavailable("HTTP 503")
    send(hook, "a", 10)
    fleet.run(30, step=5)
    calls = remote.calls["a"]
    assert fleet.run(30, until=lambda: remote.calls["a"] > calls)
    fleet.relay.step()
    assert delays.seconds_until_due() > 86_400


def test_when_many_tenants_begin_to_fail_their_other_calls_go_back_to_the_relay(fleet, remote):
    hooks = Dependency("hooks", concurrency=40, per_tenant=Limit(concurrency=1))
    hook = declare_call(remote, dependency=hooks)
    for tenant in map(str, range(40)):
        remote.faults[tenant] = Unavailable("HTTP 503")
        send(hook, tenant, 4)
    warm_up(hooks)
    execute(hook.name, *selection.take(hook.name, 160).sizes)
    untried = OutboxEntry.objects.filter(stage="ready", failures=0).count()
    assert untried == 160 - remote.calls.total() >= 60


def test_during_a_stream_held_work_is_withheld_and_probed_between_the_messages(fleet, remote):
    hook, now = declare_hook(remote), engine_clock.read()
    fleet.run(1)
    down = {"failing_since": now, "open_until": now, "subjects": list("abcde")}
    TenantState.objects.create(name="hooks", tenant="down", waited_at=now, **down)
    send(hook, "down", 3)
    send(hook, "up", 1)
    fleet.relay.step()
    assert [message.size for message in fleet.relay.messages] == [1]
    fleet.relay.rest()
    probes = OutboxEntry.objects.filter(stage="ready").values_list("pk", flat=True)
    assert list(probes) == [TenantState.objects.get().probe_id]


def test_a_cancelled_probe_is_replaced(fleet, remote):
    hook = declare_hook(remote)
    remote.faults["a"] = Unavailable("HTTP 503")
    send(hook, "a", 10)
    fleet.run(4)
    fleet.advance(20)
    wait_until(lambda: fleet.relay.step() or TenantState.objects.get().probe_id)
    OutboxEntry.objects.filter(pk=TenantState.objects.get().probe_id).delete()
    remote.faults.clear()
    assert fleet.run(20, step=2, until=lambda: remote.taken["a"] == 9)


@pytest.mark.parametrize("name", ["hooks", "renamed"])
def test_held_work_goes_on_after_a_deploy_that_drops_its_limits(fleet, remote, name):
    remote.faults["a"] = Unavailable("HTTP 503")
    send(declare_hook(remote), "a", 10)
    fleet.run(4)
    remote.faults.clear()
    registry.commands.clear()
    declare_call(remote, dependency=Dependency(name), repeatable=True)
    withheld.recover()
    assert fleet.run(40, step=5, until=lambda: remote.taken["a"] == 10)


def test_a_batch_has_one_tenant_and_counts_as_one_call(fleet):
    requests = []

    def call(jobs: list[Job[Note]]):
        requests.append([job.tenant for job in jobs])
        return [Unavailable("HTTP 503") if job.tenant == "down" else None for job in jobs]

    hooks = Dependency("hooks", per_tenant=Limit(concurrency=1))
    batched = batch_command("test.batch", owner="tests", dependency=hooks, size=10)(call)
    send(batched, "down", 30)
    send(batched, "up", 30)
    fleet.run(2, step=0.5)
    assert [each for each in requests if "up" in each] == [["up"] * 10] * 3
    assert (TenantState.objects.get(tenant="down").is_down, depth(batched).held) == (True, 30)


@pytest.mark.parametrize(("minutes", "seconds"), [(0, 1), (0.1, 6), (2, 15), (60, 180), (999, 600)])
def test_the_wait_between_probes_grows_with_the_outage(minutes, seconds):
    assert tenant_breaker.cooldown(timedelta(minutes=minutes)) == timedelta(seconds=seconds)
