import threading
import time
from datetime import UTC, date, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.core.management import call_command
from django.db import connection, transaction

import leveling
from leveling import Refused, Retry, Status, Submission
from leveling.admission import backlog_counts
from leveling.admission.controller import admission
from leveling.db import clock as database_clock
from leveling.dependencies import controls
from leveling.models import Operation, OrderingLock, OutboxEntry
from leveling.models.outbox import with_status
from leveling.monitor.loop import Monitor
from leveling.outbox import cancel, delays, wakeup
from leveling.telemetry import counters
from leveling.testing import drain
from tests.support.commands import (
    Note,
    declare,
    declare_call,
    in_thread,
    operation,
    outbox_rows_read,
    raising,
    status,
    submit,
    written,
)

pytestmark = pytest.mark.django_db

HOUR, DAY = timedelta(hours=1), timedelta(days=1)


def by_line(note):
    return note.line


def test_work_waits_for_its_time_and_then_runs_once(clock):
    seen = []
    declared = declare(lambda job: seen.append(job.due_at))
    at = (database_clock.read() + DAY).astimezone(ZoneInfo("Asia/Tokyo"))
    receipt = declared.submit(Note(), at=at, reference="r")
    assert receipt.status == status(receipt.operation_id) == Status.SCHEDULED
    assert declared.progress(reference="r") == {Status.SCHEDULED: 1}
    clock.advance(DAY - timedelta(minutes=1))
    assert drain() == 0
    clock.advance(timedelta(minutes=1))
    assert (drain(), drain(), seen) == (1, 0, [at])


def test_with_no_key_each_submit_is_new_work():
    declared = declare()
    receipts = [declared.submit(Note()), *declared.submit_many([Submission(Note())] * 2)]
    assert len({receipt.operation_id for receipt in receipts}) == drain() == 3


def test_a_batch_has_a_time_for_those_that_bring_none(clock):
    batch = [Submission(Note(), "a"), Submission(Note(), "b", after=HOUR)]
    declare().submit_many(batch, after=DAY)
    clock.advance(HOUR)
    drain()
    assert written() == ["b"]


@pytest.mark.parametrize(
    ("when", "words"),
    [
        ({"at": datetime(2030, 1, 1)}, "no time zone"),  # noqa: DTZ001
        ({"at": date(2030, 1, 1)}, "must be a datetime"),
        ({"after": 30}, "must be a timedelta"),
        ({"after": timedelta.max}, "100 years"),
        ({"at": datetime.min.replace(tzinfo=UTC)}, "100 years"),
        ({"after": DAY, "at": datetime(2030, 1, 1, tzinfo=UTC)}, "either"),
    ],
)
def test_a_bad_time_is_refused_and_its_neighbour_is_not(when, words):
    bad, good = declare().submit_each([Submission(Note(), **when), Submission(Note(), after=DAY)])
    assert (bad.status, good.status) == (400, Status.SCHEDULED)
    assert words in bad.detail


def test_a_repeated_key_keeps_its_first_time(clock):
    declared = declare()
    first = declared.submit(Note(), key="k", after=DAY)
    again = declared.submit(Note(), key="k")
    assert (again.operation_id, again.status) == (first.operation_id, Status.SCHEDULED)
    assert (again.repeated, drain()) == (True, 0)


def test_it_can_be_moved_both_ways_and_cancelled(clock):
    declared = declare(max_age=HOUR)
    ids = [declared.submit(Note(), key=k, reference=k, after=DAY).operation_id for k in "abc"]
    assert declared.move(key="a", after=timedelta()) == 1
    assert declared.move(reference="b", after=3 * DAY) == 1
    assert declared.cancel(id=ids[2], tenant="another") == 0
    assert declared.cancel(id=ids[2]) == 1
    drain()
    clock.advance(2 * DAY)
    drain()
    assert list(map(status, ids)) == [Status.SUCCEEDED, Status.SCHEDULED, Status.CANCELLED]
    clock.advance(DAY)
    drain()
    assert written() == ["a", "b"]
    assert declared.move(key="a", after=DAY) == 0
    with pytest.raises(TypeError, match="one of"):
        declared.cancel()


def test_a_retry_is_backlog_and_cannot_be_moved(clock):
    declared = declare(raising(Retry()))
    id = declared.submit(Note(), key="k", after=DAY).operation_id
    clock.advance(DAY)
    drain()
    assert (status(id), declared.move(key="k", after=DAY)) == (Status.QUEUED, 0)
    assert backlog_counts.snapshot().commands[declared.name].depth.scheduled == 1
    assert not OutboxEntry.objects.filter(with_status(Status.SCHEDULED)).exists()
    assert OutboxEntry.objects.filter(with_status(Status.QUEUED)).exists()


def test_it_is_no_backlog_until_it_is_due_and_its_age_counts_from_then(clock):
    declared = declare(max_backlog=1)
    declared.submit_many([Submission(Note())] * 3, after=DAY)
    assert backlog_counts.snapshot().open == 0
    submit(declared, "now")
    with pytest.raises(Refused, match="Backlog full"):
        submit(declared, "too much")
    declared.submit(Note(), after=9 * DAY)
    drain()
    clock.advance(DAY + timedelta(seconds=30))
    for _ in ("before the relay has seen it", "and after"):
        depth = backlog_counts.snapshot().commands[declared.name].depth
        assert depth.open == depth.ready == 3
        assert 30 <= depth.oldest_age < 3600
        delays.release()


def test_the_tenants_rate_still_bounds_it(configure):
    configure(TENANT_PER_MINUTE=2)
    answers = declare().submit_each([Submission(Note())] * 3, after=DAY)
    assert [answer.status for answer in answers] == [Status.SCHEDULED, Status.SCHEDULED, 429]


def test_it_is_not_counted_late_for_having_waited(clock, django_capture_on_commit_callbacks):
    declared = declare()
    with django_capture_on_commit_callbacks(execute=True):
        declared.submit(Note(), after=DAY)
        clock.advance(DAY)
        drain()
    counters.flush()
    counted = counters.read()
    assert counted["submissions", declared.name, "accepted"] == 1
    assert not counted.get(("late", declared.name))


def test_max_age_counts_from_its_time(clock):
    declared = declare(max_age=HOUR)
    stale = declared.submit(Note(), after=-2 * HOUR)
    id = declared.submit(Note(), after=DAY).operation_id
    controls.pause(declared.name, by="test", reason="")
    clock.advance(DAY + HOUR / 2)
    assert (stale.status, cancel.expire(), status(id)) == (Status.QUEUED, 1, Status.SCHEDULED)
    clock.advance(HOUR)
    assert (cancel.expire(), status(id)) == (1, Status.EXPIRED)


def test_sheddable_work_that_falls_due_under_load_is_deferred(clock):
    urgent, marketing = declare(), declare(name="test.marketing", sheddable=True)
    id = marketing.submit(Note(), after=HOUR).operation_id
    submit(urgent, "late")
    clock.advance(HOUR - timedelta(minutes=1))
    Monitor(broker=None).measure()
    admission.reset()
    clock.advance(timedelta(minutes=1))
    delays.release()
    assert status(id) == Status.DEFERRED


def test_ordered_work_joins_its_line_when_it_falls_due(clock):
    declared = declare(ordering=by_line)
    for key, after in [("last", 2 * HOUR), ("third", HOUR), ("fourth", HOUR), ("never", HOUR)]:
        declared.submit(Note(line="x"), key=key, after=after)
    submit(declared, "first", line="x")
    drain()
    submit(declared, "second", line="x")
    declared.cancel(key="never")
    clock.advance(DAY)
    delays.release()
    assert OutboxEntry.objects.exclude(stage="blocked").count() == 1
    drain()
    assert written() == ["first", "second", "third", "fourth", "last"]
    assert not OrderingLock.objects.exists()


def test_an_ordering_key_held_by_a_long_transaction_holds_up_no_other(transactional_db, clock):
    declared = declare(ordering=by_line)
    for line in "xy":
        declared.submit(Note(line=line), key=line, after=HOUR)
    holding, done = threading.Event(), threading.Event()

    def hold():
        with transaction.atomic():
            submit(declared, "holder", line="x")
            holding.set()
            done.wait(60)

    holder = in_thread(hold)
    holding.wait(60)
    clock.advance(HOUR)
    drain()
    before = written()
    done.set()
    holder.result(60)
    drain()
    assert (before, written()) == (["y"], ["y", "holder", "x"])


def test_what_falls_due_after_a_large_batch_does_not_wait_for_all_of_it(clock, monkeypatch):
    monkeypatch.setattr(delays, "BATCH", 10)
    declared = declare()
    declared.submit_many([Submission(Note())] * 50, after=HOUR)
    id = declared.submit(Note(), after=2 * HOUR).operation_id
    clock.advance(DAY)
    delays.release()
    assert status(id) == Status.QUEUED
    assert drain() == 51


def test_a_restore_doubts_only_calls_that_may_have_been_made(clock):
    mail = declare_call(lambda job: None)
    due, later = (mail.submit(Note(), after=after).operation_id for after in (HOUR, 9 * DAY))
    clock.advance(DAY)
    call_command("restored", "hold")
    assert (operation(due).entry.in_doubt, operation(later).entry.in_doubt) == (True, False)


def test_erasing_data_ends_scheduled_work():
    id = declare().submit(Note(text="private"), after=DAY).operation_id
    leveling.forget(Operation.objects.all())
    assert (status(id), operation(id).payload) == (Status.CANCELLED, "")


def test_a_waiting_entry_is_running_and_no_backlog_until_its_timer_ends(clock):
    id = submit(declare(), "run")
    OutboxEntry.objects.update(stage="waiting", due_at=database_clock.read() + DAY)
    assert (status(id), backlog_counts.snapshot().open) == (Status.RUNNING, 0)
    clock.advance(DAY)
    delays.release()
    assert backlog_counts.snapshot().oldest_age < 3600
    assert drain() == 1


def test_the_relay_learns_when_to_wake_and_does_not_wake_early():
    declare().submit(Note(), after=HOUR)
    assert 3000 < delays.release()[1] <= 3600
    due_at = time.monotonic() + 0.05
    if not wakeup.wait(3600, due_at):
        assert time.monotonic() >= due_at


def test_counting_and_releasing_read_no_work_that_waits():
    declared = declare(max_age=DAY)
    # The planner has last seen the outbox with only ready work.
    declared.submit_many([Submission(Note())] * 300)
    connection.cursor().execute("ANALYZE leveling_outbox; DELETE FROM leveling_outbox")
    declared.submit_many([Submission(Note())] * 500, after=DAY)
    submit(declared, "now")

    before = outbox_rows_read()
    backlog_counts.snapshot()
    assert drain() == 1
    assert outbox_rows_read() - before < 50


def test_releasing_reads_no_work_that_waits_although_a_large_batch_is_expected(clock):
    declared = declare()
    # The planner has last seen an outbox in which everything was due.
    declared.submit_many([Submission(Note(), reference="r")] * 3000, after=HOUR)
    connection.cursor().execute("ANALYZE leveling_outbox")
    declared.move(reference="r", after=9 * DAY)
    declared.submit_many([Submission(Note())] * 10, after=HOUR)
    clock.advance(DAY)

    before = outbox_rows_read()
    assert delays.release()[0] == 10
    assert outbox_rows_read() - before < 100
