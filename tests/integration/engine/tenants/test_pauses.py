"""An operator pauses one tenant, and its work waits without holding up the others."""

from datetime import timedelta

import pytest

from leveling import (
    Status,
)
from leveling.models import TenantState
from leveling.outbox.prune import prune
from leveling.testing import drain
from tests.support.commands import declare, status, submit, written
from tests.support.console import verb
from tests.support.tenants import depth

pytestmark = pytest.mark.django_db


@pytest.mark.parametrize("name", ["test.single", "normal"])
def test_an_operator_pauses_one_tenant_of_any_command(fleet, name):
    plain = declare()
    submit(plain, "sent", tenant="a")
    fleet.relay.step()
    verb("pause", name, "--tenant=a", "--reason=unpaid")
    submit(plain, "later", tenant="a")
    submit(plain, "other", tenant="b")
    fleet.run(600, step=200)
    assert (written(), depth(plain).held, depth(plain).oldest_age) == (["other"], 2, 0)
    assert not fleet.relay.busy

    verb("resume", name, "--tenant=a")
    assert depth(plain).oldest_age < 60
    fleet.run(1)
    assert written() == ["other", "sent", "later"]


def test_two_pauses_of_one_tenant_are_lifted_one_by_one():
    plain = declare()
    verb("pause", plain.name, "--tenant=")
    verb("pause", "normal", "--tenant=", "--by=ann")
    submit(plain, "a")
    assert drain() == 0
    assert "still held: The tenant “” of normal is paused by ann" in verb(
        "resume", plain.name, "--tenant="
    )
    assert drain() == 0
    verb("resume", "normal", "--tenant=")
    assert drain() == 1


def test_a_worker_does_not_follow_an_ordering_key_into_a_pause():
    def pause_after_the_first(job):
        verb("pause", "test.single", "--tenant=a")

    ordered = declare(pause_after_the_first, ordering=lambda note: "one")
    first, second = submit(ordered, "1", "2", tenant="a")
    drain()
    assert (status(first), status(second)) == (Status.SUCCEEDED, Status.QUEUED)


def test_a_backlog_larger_than_one_part_is_all_released_in_order(monkeypatch):
    monkeypatch.setattr("leveling.relay.withheld.PART", 4)
    plain, keys = declare(), [f"{n:02}" for n in range(15)]
    verb("pause", plain.name, "--tenant=a")
    submit(plain, *keys, tenant="a")
    drain()
    verb("resume", plain.name, "--tenant=a")
    drain()
    assert written() == keys


def test_held_work_expires_and_a_pause_is_never_pruned(clock):
    plain = declare(max_age=timedelta(hours=1))
    verb("pause", plain.name, "--tenant=a")
    verb("resume", plain.name, "--tenant=b")
    id = submit(plain, "old", tenant="a")
    drain()
    clock.advance(timedelta(days=2))
    drain()
    list(prune())
    assert (status(id), TenantState.objects.get().tenant) == (Status.EXPIRED, "a")
