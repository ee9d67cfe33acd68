"""What chains, groups and chords gain as runs of a workflow."""

import itertools
import threading
from collections import Counter
from contextlib import suppress

import pytest
from celery import chain, chord, group
from celery.exceptions import ChordError, Ignore
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext

from leveling import Refused, Status
from leveling.backends.celery import runs
from leveling.core import registry
from leveling.deadletters import replay, resolve
from leveling.models import DeadLetter, Operation, OutboxEntry, Step
from leveling.outbox import interventions
from leveling.testing import drain
from leveling.worker.execution import execute
from tests.support.celery_tasks import add, fail, total
from tests.support.commands import at_once, send

BY = {"by": "someone", "reason": "a test", "description": "all"}
RUNS = "/admin/leveling/workflowrun/"


def run_of(result):
    return Operation.objects.get(reference=result.id, command__in=runs.WORKFLOWS.values())


def steps_of(result):
    steps = Step.objects.filter(run_id=run_of(result).pk).order_by("started_at")
    return list(steps.values_list("kind", "name"))


def state_of(result):
    """A result keeps a failure that it has seen."""
    return result.app.AsyncResult(result.id)


def replay_all():
    replay.start(DeadLetter.objects.all(), limit=100, rate=100, **BY)


@pytest.fixture
def plus(ours):
    return ours.task(add, name="add")


@pytest.fixture
def sum_up(ours):
    return ours.task(total, name="total")


@pytest.fixture
def faults():
    return {"bad"}


@pytest.fixture
def picky(ours, faults):
    return ours.task(lambda *args: fail() if args[-1] in faults else 1, name="picky")


def test_a_canvas_is_one_run_with_its_steps(ours, plus, sum_up, admin_client):
    ours.start()
    first = plus.s(1, 1).set(link=plus.s(0))
    last = plus.s(1).set(countdown=60)
    result = (first | group(plus.s(1), plus.s(2) | plus.s(3)) | sum_up.s() | last).delay()
    drain()
    run = run_of(result)
    assert (run.command, run.status) == ("celery.chain", Status.RUNNING)
    assert "the step “4. add”" in admin_client.get(RUNS).text
    bars = admin_client.get(f"{RUNS}{run.pk}/").context["bars"]
    assert sorted((bar.progress.step.name, bar.progress.size, bar.state) for bar in bars) == [
        ("1. add", 1, "done"),
        ("2. add", 3, "done"),
        ("2. add (join)", 1, "done"),
        ("3. total", 1, "done"),
        ("4. add", 1, "0 of 1 ended"),
        ("add", 1, "done"),
    ]
    ours.work()
    assert (result.get(timeout=1), run_of(result).status) == (11, Status.SUCCEEDED)
    assert {each.run_id for each in Operation.objects.all()} == {run.pk}
    assert not Step.objects.exclude(data=None).exists()


def test_a_task_in_no_canvas_has_no_run_and_joins_none(ours, plus):
    caller = ours.task(lambda: plus.apply_async((1, 1), countdown=60).id, name="caller")
    ours.start()
    result = (caller.si() | caller.si()).delay()
    drain()
    assert run_of(result).status == Status.SUCCEEDED
    assert list(OutboxEntry.objects.values_list("command", "step_id")) == [("add", None)] * 2


def test_a_canvas_is_written_whole_or_not_at_all(ours, plus, sum_up, configure):
    small = ours.task(add, name="small", leveling={"max_backlog": 2})
    ours.start()
    with suppress(KeyError), transaction.atomic():
        chord([plus.s(1, 1), plus.s(2, 2)], sum_up.s()).delay()
        assert Operation.objects.count() == 3
        raise KeyError
    with pytest.raises(TypeError):
        group(plus.s(1, 1), plus.s(1)).delay()
    with pytest.raises(Refused):
        group(plus.s(1, 1), *(small.s(n, n) for n in range(3))).delay()
    assert not (Operation.objects.exists() or Step.objects.exists())


def test_a_replayed_step_continues_its_chain(ours, plus, picky, faults):
    ours.start()
    result = (plus.s(1, 1) | picky.s("bad") | plus.s(1)).delay()
    ours.work()
    assert (result.state, run_of(result).status) == ("FAILURE", Status.RUNNING)
    faults.clear()
    replay_all()
    ours.work()
    assert (state_of(result).result, run_of(result).status) == (2, Status.SUCCEEDED)


@pytest.mark.parametrize("shape", ["flat", "chain", "nested", "group as body"])
def test_a_failed_chord_goes_on_when_its_part_is_replayed(ours, plus, sum_up, picky, faults, shape):
    errors = []
    errback = ours.task(lambda request, error, _: errors.append(type(error)), name="errback")
    ours.start()
    part = {
        "chain": picky.s("bad") | plus.s(0),
        "nested": chord([picky.s("bad")], sum_up.s()),
    }.get(shape, picky.s("bad"))
    body = sum_up.s().on_error(errback.s())
    body = group(sum_up.s(), sum_up.s()) if shape == "group as body" else body
    result = chord([part, plus.s(1, 1)], body).delay()
    ours.work()
    assert run_of(result).status == Status.RUNNING
    assert OutboxEntry.objects.exclude(stage="waiting").get().command == "picky"
    faults.clear()
    replay_all()
    ours.work()
    results = result.results if shape == "group as body" else [result]
    assert {state_of(each).result for each in results} == {3}
    assert errors == ([] if shape == "group as body" else [ChordError])
    assert (run_of(result).status, OutboxEntry.objects.count()) == (Status.SUCCEEDED, 0)


def test_a_part_that_is_replayed_before_its_header_ends_fails_nothing(
    ours, plus, sum_up, picky, faults
):
    errors = []
    errback = ours.task(lambda id: errors.append(id), name="errback")
    ours.start()
    header = [picky.s("bad"), plus.s(1, 1).set(countdown=600)]
    result = chord(header, sum_up.s().on_error(errback.s())).delay()
    drain()
    faults.clear()
    replay_all()
    ours.work()
    assert (result.get(timeout=1), errors, run_of(result).status) == (3, [], Status.SUCCEEDED)


def test_a_discarded_step_ends_its_run_with_no_second_report(ours, plus, sum_up, picky):
    errors = []
    errback = ours.task(lambda id: errors.append(id), name="errback")
    ours.start()
    chained = (picky.s("bad") | plus.s(1)).delay()
    joined = chord([picky.s("bad")], sum_up.s().on_error(errback.s())).delay()
    ours.work()
    resolve.discard(DeadLetter.objects.all(), **BY)
    ours.work()
    assert {run_of(each).status for each in (chained, joined)} == {Status.CANCELLED}
    assert (errors, OutboxEntry.objects.count()) == ([joined.id], 0)


def test_a_part_that_gives_no_result_fails_its_chord(ours, sum_up):
    @ours.task
    def silent():
        raise Ignore

    ours.start()
    result = chord([silent.s()], sum_up.s()).delay()
    ours.work()
    assert (type(result.result), run_of(result).status) == (ChordError, Status.CANCELLED)


def test_a_chord_waits_for_no_callback_and_needs_no_stored_result(ours, sum_up, picky):
    quiet = ours.task(add, ignore_result=True)
    ours.start()
    result = chord([quiet.s(1, 1).set(link=picky.s("bad")), quiet.s(2, 2)], sum_up.s()).delay()
    drain()
    assert (result.get(timeout=1), run_of(result).status) == (6, Status.RUNNING)


def test_a_slow_member_holds_up_no_other_chain_of_its_group(ours, plus):
    ours.start()
    result = group(plus.s(1, 1) | plus.s(1), plus.s(2, 2).set(countdown=60) | plus.s(1)).delay()
    drain()
    assert [each.state for each in result] == ["SUCCESS", "PENDING"]


def test_an_inner_run_is_woken_by_the_commit_that_makes_the_outer_wait_for_it(ours, plus, sum_up):
    ours.start()
    result = group(chord([plus.s(1, 1)], sum_up.s()), plus.s(2, 2)).delay()
    for name in ("celery.chord", "celery.group", "add"):
        execute(name, *send(registry.commands[name]))
    drain()
    assert [each.state for each in result] == ["SUCCESS"] * 2


def test_cancelling_a_run_cancels_all_that_is_left_of_it(ours, plus, sum_up, picky):
    ours.start()
    later = plus.si(1, 1).set(countdown=60)
    inner = chord([later, picky.s("bad")], sum_up.s())
    result = chord([inner, later.clone() | plus.s(1), plus.s(5, 5)], sum_up.s()).delay()
    drain()
    interventions.cancel([run_of(result).pk], **BY)
    assert not (OutboxEntry.objects.exists() or DeadLetter.objects.filter(state="waiting").exists())
    assert not Operation.objects.filter(command="total").exists()


@pytest.mark.parametrize("then", ["return", "retry", "replace"])
def test_a_task_that_runs_while_its_run_is_cancelled_sends_nothing(ours, plus, then):
    @ours.task(bind=True)
    def overtaken(self):
        interventions.cancel([run_of(result).pk], **BY)
        if then == "retry":
            raise self.retry()
        return self.replace(plus.s(1, 1)) if then == "replace" else 1

    ours.start()
    result = (overtaken.s().set(link=plus.s(1)) | plus.s(1)).delay()
    ours.work()
    assert (Operation.objects.count(), OutboxEntry.objects.count()) == (2, 0)


@pytest.mark.slow
def test_a_crash_forks_nothing_even_if_a_task_gives_another_result(ours, sum_up):
    counter = itertools.count()

    @ours.task(bind=True, name="part")
    def part(self, *_):
        if not self.request.retries:
            raise self.retry(countdown=0)
        return next(counter)

    @ours.task(bind=True, name="stand_in")
    def stand_in(self, *_):
        raise self.replace(chord([part.si(), part.si()], sum_up.s()))

    ours.start()
    header = [part.s(), part.s() | part.s(), stand_in.s()]
    (part.s().set(link=part.s()) | chord(header, sum_up.s()) | stand_in.s()).delay()
    stand_in.delay()
    drain(twice=True, raise_errors=True)
    counts = Counter(Operation.objects.values_list("command", flat=True))
    assert [counts[name] for name in ("part", "stand_in", "total")] == [2 * 11, 3, 4]
    assert set(Operation.objects.values_list("ending", flat=True)) == {Status.SUCCEEDED}


@pytest.mark.django_db(transaction=True)
def test_parts_that_end_at_the_same_moment_send_one_body(ours, plus, sum_up):
    meeting = threading.Barrier(4, timeout=30)
    meet = ours.task(lambda *_: meeting.wait(), name="meet")
    ours.start()
    result = chord([meet.s() | meet.s() for _ in range(4)], sum_up.s()).delay()
    execute("celery.chord", *send(registry.commands["celery.chord"]))
    for _ in range(2):
        epochs = [epoch for _ in range(4) for epoch in send(registry.commands["meet"], size=1)]
        at_once(*(lambda epoch=epoch: execute("meet", epoch) for epoch in epochs))
    drain()
    assert (result.get(timeout=1), Operation.objects.filter(command="total").count()) == (6, 1)


def test_a_wide_chord_takes_no_statement_for_each_part(ours, configure):
    configure(MAX_PAYLOAD_BYTES=2000)
    echo = ours.task(lambda _, n: str(n) * 10, name="echo", ignore_result=True)
    count = ours.task(lambda results: len(results), name="count")
    ours.start()
    with CaptureQueriesContext(connection) as statements:
        result = (count.s([]) | group(echo.s(n) for n in range(1000)) | count.s()).delay()
        drain(schedules=False)
    assert result.get(timeout=1) == 1000
    assert len(statements) < 600


def test_a_line_with_more_steps_than_a_run_has_goes_on_in_its_last(ours, plus, sum_up, monkeypatch):
    monkeypatch.setattr(runs, "LAST_NUMBER", 3)
    ours.start()
    steps = plus.s(0, 1), plus.s(1), plus.s(1), group(plus.s(1), plus.s(1)), sum_up.s()
    result = chain(*steps).delay()
    drain()
    assert steps_of(result) == [("task", "1. add"), ("task", "2. add"), ("group", "3. add")]
    assert (result.get(timeout=1), run_of(result).status) == (8, Status.SUCCEEDED)


def test_a_part_whose_worker_died_after_storing_its_success_still_reaches_the_body(ours):
    ours.app.conf.update(task_acks_late=True, worker_deduplicate_successful_tasks=True)
    plus, sum_up = ours.task(add), ours.task(total)
    ours.start()
    result = chord([plus.s(1, 1)], sum_up.s()).delay()
    ours.app.backend.mark_as_done(result.parent[0].id, 2)
    OutboxEntry.objects.filter(command=plus.name).update(attempts=1)
    ours.work()
    assert result.result == 2


def test_a_body_that_is_too_large_waits_in_a_dead_letter(ours, configure, monkeypatch):
    monkeypatch.setattr(runs, "LARGEST_MESSAGE", 0)
    long = ours.task(lambda: "x" * 1_000_000, name="long")
    size = ours.task(lambda parts: len(parts[0]), name="size")
    ours.start()
    result = chord([long.s()], size.s()).delay()
    ours.work()
    assert ("Too large" in DeadLetter.objects.get().cause, result.state) == (True, "PENDING")
    configure(MAX_PAYLOAD_BYTES=2_000_000)
    runs._for_large_messages.cache_clear()  # as after a restart
    replay_all()
    ours.work()
    assert result.get(timeout=1) == 1_000_000
