"""Work that runs outside a transaction, at least once."""

import asyncio
import signal
import threading
from datetime import timedelta

import pytest
from django.db import connection

from leveling import Job, Reject, Skip, Status, batch_command, command
from leveling.dependencies import permits
from leveling.models import DeadLetter, OutboxEntry
from leveling.recovery import recover, restore
from leveling.testing import drain
from leveling.worker import claims
from leveling.worker.execution import execute
from tests.support import wait_until
from tests.support.commands import (
    Note,
    declare,
    in_thread,
    operation,
    provider,
    raising,
    send,
    status,
    submit,
    write,
    written,
)
from tests.support.fleet import Fleet

pytestmark = pytest.mark.django_db

every_way = pytest.mark.parametrize(
    "options", [{}, {"dependency": provider}, {"heartbeat": timedelta(minutes=1)}], ids=str
)


def repeatable(handler=write, **options):
    return declare(handler, repeatable=True, **options)


@pytest.mark.django_db(transaction=True)
def test_it_runs_in_the_main_thread_outside_any_transaction():
    def where(job):
        return connection.in_atomic_block, threading.current_thread() is threading.main_thread()

    id = submit(repeatable(where), "a")
    drain()
    assert operation(id).result == [False, True]


@every_way
def test_an_unexpected_error_is_tried_again_and_is_never_a_doubt(clock, options):
    id = submit(repeatable(lambda job: 1 / (job.attempt - 1), **options), "a")
    drain()
    assert status(id) == Status.QUEUED
    clock.advance(timedelta(minutes=1))
    drain()
    assert operation(id).result == 1


@every_way
def test_it_runs_again_after_a_crash(clock, options):
    declared = repeatable(lambda job: "done", **options)
    id = submit(declared, "a")
    claims.claim(declared.name, *send(declared), worker="gone", lease=declared.lease, running=True)
    clock.advance(timedelta(seconds=36))
    assert recover.recover_leases() == 1
    drain()
    assert operation(id).result == "done"


@pytest.mark.parametrize(
    ("error", "ending"),
    [(Reject("no"), Status.DEAD), (Skip("no"), Status.CANCELLED), (SystemExit(1), Status.QUEUED)],
)
def test_one_bad_job_leaves_its_neighbours_alone(error, ending):
    declared = repeatable(lambda job: raising(error)(job) if job.key == "b" else write(job))
    ids = submit(declared, *"abc")
    drain()
    assert (written(), status(ids[1])) == (["a", "c"], ending)


def test_its_time_limit_interrupts_it():
    stuck = repeatable(
        lambda job: threading.Event().wait(), time_limit=timedelta(seconds=0.05), attempts=1
    )
    submit(stuck, "a")
    drain()
    assert DeadLetter.objects.get().cause == "timed out"


def test_each_job_of_a_message_has_its_own_time_limit_and_the_alarm_is_given_back():
    def handler(job):
        if job.key != "b":
            threading.Event().wait()

    before = signal.getsignal(signal.SIGALRM)
    submit(repeatable(handler, time_limit=timedelta(seconds=0.1), attempts=1), *"abc")
    drain()
    timed_out = DeadLetter.objects.filter(cause="timed out").order_by("operation__key")
    assert list(timed_out.values_list("operation__key", flat=True)) == ["a", "c"]
    assert signal.getsignal(signal.SIGALRM) is before


def test_async_jobs_are_awaited_together():
    meeting = threading.Barrier(3, timeout=30)

    @command("test.fetch", owner="tests", repeatable=True)
    async def fetch(job: Job[Note]):
        await asyncio.to_thread(meeting.wait)
        return job.key

    ids = submit(fetch, *"abc")
    drain()
    assert [operation(id).result for id in ids] == list("abc")


@pytest.mark.django_db(transaction=True)
def test_a_slow_job_holds_back_neither_those_before_it_nor_those_behind():
    free = threading.Event()
    declared = repeatable(lambda job: job.key != "slow" or free.wait(60))
    before, slow, behind = submit(declared, "before", "slow", "behind")
    [epoch] = send(declared)
    worker = in_thread(lambda: execute(declared.name, epoch))
    try:
        wait_until(lambda: status(before) == Status.SUCCEEDED)
        wait_until(lambda: operation(behind).entry.stage == "ready")
    finally:
        free.set()
    worker.result(60)
    assert status(slow) == Status.SUCCEEDED


@pytest.mark.slow
@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("options", [{}, {"dependency": provider}], ids=str)
def test_a_long_time_limit_has_a_short_lease_that_is_renewed(clock, options):
    free = threading.Event()
    declared = repeatable(lambda job: free.wait(60), time_limit=timedelta(hours=9), **options)
    id = submit(declared, "a")
    worker = in_thread(drain)
    try:
        first = wait_until(lambda: operation(id).entry.lease_until)
        assert first - operation(id).received_at < timedelta(minutes=5)
        clock.advance(timedelta(seconds=30))
        wait_until(lambda: operation(id).entry.lease_until > first + timedelta(seconds=30))
    finally:
        free.set()
    worker.result(60)
    assert status(id) == Status.SUCCEEDED


def test_only_the_completion_is_tried_again_when_on_success_fails(clock):
    declared = repeatable()
    declared.on_success(lambda job, result: 1 / (job.attempt - 1))
    id = submit(declared, "a")
    drain()
    clock.advance(timedelta(minutes=1))
    drain()
    assert (status(id), written()) == (Status.SUCCEEDED, ["a"])


def test_drain_shows_that_it_may_run_twice():
    submit(repeatable(), "a")
    drain(twice=True)
    assert written() == ["a", "a"]


def test_after_a_restore_it_runs_with_nobody_asked():
    id = submit(repeatable(lambda job: "done", dependency=provider), "a")
    restore.hold(by="someone")
    restore.settle({}, by="someone")
    drain()
    assert operation(id).result == "done"


def test_it_obeys_the_breaker_and_leaves_the_call_watermark_alone(clock):
    calls = []

    def refused(job):
        calls.append(job.key)
        raise ConnectionError

    submit(repeatable(refused, dependency=provider, attempts=2), *map(str, range(40)))
    Fleet(clock).run(40, step=2)
    assert len(calls) < 20
    assert not OutboxEntry.objects.filter(stage="dead").exists()
    assert permits.highest_watermark("provider") is None


def test_what_makes_no_sense_for_it_is_refused():
    def many(jobs: list[Job[Note]]):
        pass

    with pytest.raises(ValueError, match="needs a dependency"):
        batch_command("test.many", owner="tests", repeatable=True)(many)
    with pytest.raises(ValueError, match="no use for `reconcile`"):
        repeatable().reconcile(print)
