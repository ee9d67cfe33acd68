"""One tenant's rate and calls at once concern that tenant alone."""

import threading
import time
from collections import Counter

import pytest
from django.core.management import CommandError

from leveling import (
    Dependency,
    Limit,
    Priority,
)
from leveling.db import clock as engine_clock
from leveling.db.redis import redis
from leveling.models import OutboxEntry, TenantState
from leveling.processes import presence
from leveling.relay import selection
from tests.support.commands import declare_call
from tests.support.console import verb
from tests.support.tenants import declare_hook, depth, send

pytestmark = pytest.mark.django_db


def test_no_tenant_has_more_calls_at_once_than_its_limit(fleet):
    lock, running, most = threading.Lock(), Counter(), Counter()

    def call(job):
        with lock:
            running[job.tenant] += 1
            most[job.tenant] = max(most[job.tenant], running[job.tenant])
        time.sleep(0.02)
        with lock:
            running[job.tenant] -= 1

    hooks = Dependency("hooks", concurrency=16, per_tenant=Limit(concurrency=2))
    hook = declare_call(call, dependency=hooks)
    verb("limit", "hooks", "--tenant=large", "--concurrency=5")
    send(hook, "small", 10)
    send(hook, "large", 20)
    assert fleet.run(20, until=lambda: not OutboxEntry.objects.exists())
    assert most["small"] <= 2 < most["large"] <= 5
    assert list(redis().scan_iter("*:tenant:*")) == []


def test_a_backlog_at_its_tenants_rate_waits_in_the_database_and_is_not_late(fleet, remote):
    hook = declare_hook(remote, per_second=3)
    send(hook, "a", 50)
    fleet.advance(600)
    fleet.run(0.03, step=0.01)
    assert (remote.taken["a"], depth(hook).dispatched) == (3, 0)
    assert depth(hook).pressing_age < 60

    send(hook, "b", 3)
    fleet.run(0.01, step=0.01)
    assert remote.taken["b"] == 3
    assert all(redis().ttl(key) in range(3) for key in redis().scan_iter("*:tenant:*"))


def test_at_a_very_low_rate_a_tenant_is_held_between_its_calls(fleet, remote):
    hook = declare_hook(remote, per_second=0.01)
    send(hook, "a", 5)
    fleet.run(90, step=30)
    assert (remote.taken["a"], selection.count_ready({hook.name: 9})) == (1, {})
    fleet.run(60, step=30)
    assert remote.taken["a"] == 2


def test_slow_tenants_leave_most_permits_to_the_others(fleet, remote):
    hook = declare_hook(remote, concurrency=8)
    send(hook, "warm", 1)
    fleet.run(1)
    presence.beat("worker", queue="normal", concurrency=8)
    for tenant in "abcdefghij":
        now = engine_clock.read()
        TenantState.objects.create(name="hooks", tenant=tenant, slow_seconds=9, waited_at=now)
        send(hook, tenant, 5)
    fleet.relay.step()
    assert depth(hook).dispatched == 6
    send(hook, "quick", 4)
    fleet.relay.step()
    assert depth(hook).dispatched == 10


def test_a_slow_tenant_that_has_failed_gets_one_call_at_a_time(fleet, remote):
    hook, now = declare_hook(remote, concurrency=20), engine_clock.read()
    TenantState.objects.create(
        name="hooks", tenant="a", slow_seconds=9, failing_since=now, waited_at=now
    )
    presence.beat("worker", queue="normal", concurrency=8)
    send(hook, "a", 5)
    fleet.relay.step()
    fleet.relay.step()
    assert depth(hook).dispatched == 1


def test_a_limit_for_one_tenant_needs_per_tenant_and_keeps_the_other_values(remote):
    declare_hook(remote, per_second=5)
    declare_call(print, name="test.other", priority=Priority.LOW)
    verb("limit", "hooks", "--tenant=a", "--concurrency=3")
    assert "5 a second, 9 a day, 3 at once" in verb("limit", "hooks", "--tenant=a", "--per-day=9")
    assert verb("limit", "hooks", "--tenant=a", "--reset").endswith(": 5 a second\n")
    with pytest.raises(CommandError, match="per_tenant"):
        verb("limit", "provider", "--tenant=a", "--concurrency=3")
    with pytest.raises(CommandError, match="at most"):
        verb("pause", "hooks", "--tenant", "a" * 999)
