import time
from datetime import timedelta
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from leveling import Reject, Retry, Skip, Status, Throttled
from leveling.models import DeadLetter, Failure, OutboxEntry
from leveling.recovery import recover
from leveling.telemetry.logs import JsonFormatter
from leveling.testing import drain
from leveling.worker.execution import execute
from tests.support.commands import (
    Note,
    at_once,
    declare,
    declare_batch,
    declare_call,
    in_thread,
    operation,
    raising,
    send,
    status,
    submit,
    write,
    written,
)

pytestmark = pytest.mark.django_db
KEYS = [f"k{n:02}" for n in range(20)]


def test_work_runs_oldest_first_in_batches_of_the_declared_size():
    times = []
    submit(declare_batch(lambda job: (write(job), times.append(job.now)), size=8), *reversed(KEYS))
    drain()
    assert written() == KEYS[::-1]
    assert [times.count(each) for each in sorted(set(times))] == [8, 8, 4]


def test_a_batch_costs_the_same_statements_whatever_its_size(django_assert_max_num_queries):
    declared = declare_batch(lambda job: None)
    submit(declared, *map(str, range(200)))
    [epoch] = send(declared)
    with django_assert_max_num_queries(5):
        assert execute(declared.name, epoch) == 200


def test_a_result_is_kept():
    id = submit(declare(lambda job: {"total": 3}), "a")
    drain()
    assert operation(id).result == {"total": 3}


@pytest.mark.parametrize("declaring", [declare, declare_call])
def test_no_result_undoes_the_work_behind_it(declaring):
    id = submit(declaring(lambda job: ["a\0b", "\\u0000", "\\\0", float("nan")]), "a")
    drain()
    assert operation(id).result == ["a\ufffdb", "\\u0000", "\\\ufffd", None]


def test_the_failures_of_one_message_are_stored_together():
    declared = declare(raising(Reject("no")))
    submit(declared, *KEYS)
    with CaptureQueriesContext(connection) as queries:
        execute(declared.name, *send(declared))
    assert sum("leveling_failure" in query["sql"] for query in queries) == 1
    assert DeadLetter.objects.count() == len(KEYS)


@pytest.mark.django_db(transaction=True)
def test_a_message_delivered_to_two_workers_at_once_has_its_effect_once():
    declared = declare_batch()
    submit(declared, *KEYS)
    [epoch] = send(declared)

    assert sorted(at_once(*[partial(execute, declared.name, epoch)] * 2)) == [0, 20]
    assert (execute(declared.name, epoch), written()) == (0, KEYS)


def test_an_item_that_raises_costs_its_neighbours_nothing():
    def handler(job):
        write(job)
        if job.key == "k07":
            raise ValueError

    ids = submit(declare_batch(handler), *KEYS)
    drain()

    assert written() == [key for key in KEYS if key != "k07"]
    assert list(Failure.objects.values_list("operation", "attempts")) == [(ids[7], 1)]


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("hang", [partial(time.sleep, 600), lambda: _query("SELECT pg_sleep(600)")])
def test_an_item_that_hangs_costs_its_neighbours_nothing(hang):
    def handler(job):
        write(job)
        if job.key == "k01":
            hang()

    declared = declare_batch(handler, time_limit=timedelta(seconds=1), attempts=1)
    ids = submit(declared, *KEYS[:3])
    drain()

    assert sorted(written()) == ["k00", "k02"]
    assert list(Failure.objects.values_list("operation", "cause")) == [(ids[1], "timed out")]


def test_failures_back_off_and_end_as_a_dead_letter_with_their_history(clock):
    id = submit(declare(raising(KeyError("x")), attempts=3), "a")
    for _ in range(3):
        assert (drain(), drain()) == (1, 0)
        clock.advance(timedelta(seconds=8))

    letter = DeadLetter.objects.get()
    assert (status(id), letter.cause, letter.owner) == (Status.DEAD, "KeyError", "tests")
    assert [(f.attempts, bool(f.worker)) for f in operation(id).failures.all()] == [
        (1, True),
        (2, True),
        (3, True),
    ]


def test_a_retry_far_ahead_waits_in_the_outbox_and_holds_no_message(clock):
    def handler(job):
        if job.attempt == 1:
            raise Retry("later", after=timedelta(minutes=45))
        write(job)

    submit(declare(handler), "a")
    drain()
    clock.advance(timedelta(minutes=44))
    assert (drain(), OutboxEntry.objects.get().epoch) == (0, None)
    clock.advance(timedelta(minutes=2))
    assert (drain(), written()) == (1, ["a"])


def test_throttling_costs_no_attempt(clock):
    id = submit(declare(raising(Throttled(timedelta(seconds=10))), attempts=1), "a")
    for _ in range(3):
        assert drain() == 1
        clock.advance(timedelta(seconds=11))
    assert (status(id), operation(id).entry.attempts) == (Status.QUEUED, 0)


@pytest.mark.parametrize("raised_by", ["handler", "prepare"])
def test_work_that_puts_itself_off_for_over_a_week_uses_attempts(clock, raised_by):
    put_off = raising(Throttled(timedelta(days=2), "not yet"))
    if raised_by == "handler":
        declared = declare(put_off, attempts=2)
    else:
        declared = declare_call(print, attempts=2)
        declared.prepare(put_off)
    id = declared.submit(Note(), after=timedelta(days=30)).operation_id
    clock.run_for(timedelta(days=37), schedules=False)
    assert (status(id), operation(id).failures.count()) == (Status.QUEUED, 0)
    clock.run_for(timedelta(days=4), schedules=False)
    assert (status(id), operation(id).failures.last().cause) == (Status.DEAD, "not yet")


@pytest.mark.parametrize(("error", "ending"), [(Reject("no"), "dead"), (Skip("gone"), "cancelled")])
def test_a_refusal_is_final_at_once_and_undoes_its_writes(error, ending):
    id = submit(declare(lambda job: (write(job), raising(error)(job))), "a")
    drain()
    assert (status(id), written()) == (ending, [])


@pytest.mark.parametrize("error", [ValueError, Reject])
def test_errors_are_recorded_without_customer_data(error, caplog):
    message = "Pupil Seventeen <p17@example.com> https://example.com/reset/abc"
    submit(declare(raising(error(message)), attempts=1), "a", text="Pupil Seventeen")
    drain()

    kept = str([*Failure.objects.values(), *DeadLetter.objects.values()])
    kept += "".join(map(JsonFormatter().format, caplog.records))
    assert "in handler" in kept
    assert not any(word in kept for word in ("Seventeen", "p17", "reset/abc"))


@pytest.mark.django_db(transaction=True)
def test_losing_the_database_costs_no_attempt(clock):
    cuts = ["SELECT pg_terminate_backend(pg_backend_pid())"] * 2

    def handler(job):
        write(job)
        if cuts:
            _query(cuts.pop())

    id = submit(declare(handler, attempts=1), "a")
    for _ in range(3):
        drain()
        clock.advance(timedelta(seconds=20))
    assert (status(id), written()) == (Status.SUCCEEDED, ["a"])


@pytest.mark.django_db(transaction=True)
def test_a_worker_that_lost_its_lease_cannot_write(clock):
    def take_over():
        clock.advance(timedelta(minutes=1))
        assert recover.recover_leases() == 1
        return send(declared)

    successors = []

    def handler(job):
        if not successors:
            successors.extend(in_thread(take_over).result(60))
        write(job)

    declared = declare(handler)
    id = submit(declared, "a")
    execute(declared.name, *send(declared))
    assert (status(id), written()) == (Status.QUEUED, [])

    execute(declared.name, *successors)
    assert (status(id), written()) == (Status.SUCCEEDED, ["a"])


def _query(statement):
    with connection.cursor() as cursor:
        cursor.execute(statement)
