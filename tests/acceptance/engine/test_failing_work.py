"""However work fails in a real worker, it ends where someone can see it, and alone."""

import os
from datetime import timedelta

import pytest

from leveling import Status, testing
from leveling.models import DeadLetter, Failure, OutboxEntry
from tests.support import wait_until
from tests.support.commands import operation, status, submit, written
from tests.support.troubles.handlers import calls, folder

CRASH = "the worker died or ran out of time"


def between_neighbours(declared, trouble):
    ids = submit(declared, "before"), submit(declared, "culprit", text=trouble)
    return [*ids, submit(declared, "after")]


def all_parked():
    return not OutboxEntry.objects.exclude(stage__in=["dead", "unknown"]).exists()


@pytest.mark.parametrize(
    ("command", "trouble", "cause"),
    [
        ("batch", "raises", "ValueError"),
        ("batch", "runs out of memory", "MemoryError"),
        ("batch", "raises Celery's Reject", "Reject"),
        ("batch", "raises Celery's Reject to requeue", "Reject"),
        ("batch", "raises Celery's Ignore", "Ignore"),
        ("batch", "exits", CRASH),
        ("batch", "is terminated", CRASH),
        ("batch", "is killed", CRASH),
        ("brief_batch", "hangs", "timed out"),
        ("brief_batch", "hangs past the hard limit", CRASH),
    ],
)
def test_a_poisonous_item_dies_alone(troubles, run_until, monkeypatch, command, trouble, cause):
    monkeypatch.setattr("leveling.broker.messages.KILL_MARGIN", timedelta(seconds=-3))
    declared = getattr(troubles, command)
    _, culprit, _ = between_neighbours(declared, trouble)
    run_until(all_parked)

    assert sorted(written()) == ["after", "before"]
    assert DeadLetter.objects.values_list("operation", "cause").get() == (culprit, cause)
    assert operation(culprit).entry.attempts == declared.attempts
    assert not Failure.objects.exclude(operation=culprit).filter(attempts__gt=0).exists()


@pytest.mark.parametrize(
    ("command", "trouble"),
    [("call", "raises"), ("call", "exits"), ("call", "is killed"), ("brief_call", "hangs")],
)
def test_only_the_call_in_flight_is_in_doubt(troubles, run_until, command, trouble):
    ids = between_neighbours(getattr(troubles, command), trouble)
    run_until(all_parked)

    assert [status(id) for id in ids] == [Status.SUCCEEDED, Status.UNKNOWN, Status.SUCCEEDED]
    assert calls() == ["after", "before", "culprit"]


def test_work_outlives_a_whole_pool_that_is_killed(troubles, worker, run_until):
    ids = between_neighbours(troubles.batch, "waits")
    run_until(lambda: "culprit" in calls())
    worker.kill()
    (folder() / "go").touch()
    worker.restart()
    with testing.travel() as clock:
        clock.advance(troubles.batch.lease)
        run_until(lambda: Failure.objects.count() == 3)
    run_until(all_parked)

    assert sorted(written()) == ["after", "before", "culprit"]
    assert {status(id) for id in ids} == {Status.SUCCEEDED}


def test_a_pool_told_to_stop_finishes_its_call_first(troubles, worker, run_until):
    id = submit(troubles.call, "a", text="waits")
    run_until(calls)
    worker.kill("SIGTERM")
    worker.wait_for_log("Warm shutdown")
    (folder() / "go").touch()
    wait_until(lambda: worker.container.status == "exited")

    assert (status(id), worker.container.process.returncode) == (Status.SUCCEEDED, os.EX_OK)
    worker.restart()
