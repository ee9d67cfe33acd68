"""Steps that fail, runs that are cancelled, and processes that die or race."""

import threading
from datetime import timedelta

import pytest
from django.db import transaction
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from leveling import Skip, Status, StepFailed
from leveling.core import registry
from leveling.deadletters import replay, resolve
from leveling.models import DeadLetter, Failure, Operation, OutboxEntry
from leveling.outbox import delays, interventions, transitions
from leveling.recovery import recover
from leveling.testing import drain
from leveling.worker import claims
from leveling.worker.execution import execute
from tests.support import wait_until
from tests.support.commands import (
    Note,
    at_once,
    declare,
    declare_call,
    in_thread,
    operation,
    raising,
    send,
    someone_waits_for_a_lock,
    status,
    submit,
    written,
)
from tests.support.workflows import declare_shout, declare_workflow, notes

BY = {"by": "someone", "reason": "a test"}


def compensating(shout, **options):
    def function(run):
        try:
            return run.call("risky", shout, Note(text="rude"), **options)
        except StepFailed as failure:
            run.call("undo", shout, Note(text="undone"))
            return failure.step, failure.status, failure.cause

    return declare_workflow(function)


def test_a_dead_step_holds_its_run_until_it_is_replayed(clock):
    refused = {"rude"}
    id = submit(compensating(declare_shout(refused)), "a")
    drain()
    assert (status(id), written()) == (Status.RUNNING, [])
    refused.clear()
    replay.start(DeadLetter.objects.all(), limit=1, rate=100, description="all", **BY)
    drain()
    assert operation(id).result == "RUDE"


def test_a_discarded_step_lets_the_function_compensate():
    id = submit(compensating(declare_shout({"rude"})), "a")
    drain()
    resolve.discard(DeadLetter.objects.all(), description="all", **BY)
    drain()
    assert operation(id).result == ["risky", "cancelled", "discarded by someone"]
    assert written() == ["undone"]


def test_a_function_can_ask_to_hear_of_a_rejection_at_once():
    id = submit(compensating(declare_shout({"rude"}), raise_if_dead=True), "a")
    drain()
    assert operation(id).result == ["risky", "cancelled", "refused"]
    assert not DeadLetter.objects.filter(state="waiting").exists()


def test_an_expired_step_that_nobody_catches_makes_its_run_a_dead_letter(clock):
    step = declare(max_age=timedelta(hours=1))
    flow = declare_workflow(lambda run: run.call("late", step, Note()))
    id = submit(flow, "a")
    execute(flow.name, *send(flow))
    clock.advance(timedelta(hours=2))
    drain()
    assert status(id) == Status.DEAD
    assert DeadLetter.objects.get().cause.startswith("step 'late' was expired")


def test_an_unknown_step_holds_its_run_until_it_is_settled():
    step = declare_call(raising(TimeoutError()))
    id = submit(
        declare_workflow(lambda run: [run.call("pay", step, Note(), raise_if_dead=True)]), "a"
    )
    drain()
    assert status(id) == Status.RUNNING
    resolve.mark_done(OutboxEntry.objects.get(stage="unknown").pk, **BY)
    drain()
    assert operation(id).result == [None]


def test_a_map_can_collect_its_failures():
    shout = declare_shout({"b"})

    def function(run):
        results = run.map("all", shout, notes("abc"), collect_failures=True)
        return [each.index if isinstance(each, StepFailed) else each for each in results]

    id = submit(declare_workflow(function), "a")
    drain()
    assert operation(id).result == ["A", 1, "C"]


def test_cancelling_a_run_cancels_the_steps_that_have_not_started():
    shout = declare_shout()
    inner = declare_workflow(lambda run: run.map("all", shout, notes("abc")), "test.inner")
    outer = declare_workflow(lambda run: run.call("inner", inner, Note()))
    submit(outer, "a", reference="album")
    execute(outer.name, *send(outer))
    execute(inner.name, *send(inner))
    execute(shout.name, *send(shout, size=1))
    assert outer.cancel(reference="album") == 1
    assert (drain(), written(), OutboxEntry.objects.exists()) == (0, ["a"], False)
    assert Operation.objects.filter(ending=Status.CANCELLED).count() == 4


def test_a_step_that_was_running_when_its_run_was_cancelled_is_not_tried_again(clock):
    shout = declare_shout()
    flow = declare_workflow(lambda run: run.call("one", shout, Note(text="a")))
    submit(flow, "a", reference="album")
    execute(flow.name, *send(flow))
    claims.claim(shout.name, *send(shout), worker="gone", lease=shout.lease, running=True)
    flow.cancel(reference="album")
    clock.advance(timedelta(minutes=2))
    drain()
    assert (written(), OutboxEntry.objects.exists()) == ([], False)


@pytest.mark.django_db(transaction=True)
def test_the_last_steps_may_end_at_the_same_moment():
    meeting = threading.Barrier(4, timeout=30)
    step = declare(lambda job: meeting.wait())
    flow = declare_workflow(lambda run: len(run.map("all", step, notes("abcd"))))
    for key in "12345":
        id = submit(flow, key)
        execute(flow.name, *send(flow))
        epochs = [epoch for _ in range(4) for epoch in send(step, size=1)]
        at_once(*(lambda epoch=epoch: execute(step.name, epoch) for epoch in epochs))
        drain()
        assert operation(id).result == 4


@pytest.mark.django_db(transaction=True)
def test_a_signal_that_comes_while_the_function_runs_is_not_missed():
    inside, go_on = threading.Event(), threading.Event()

    def function(run):
        inside.set()
        go_on.wait(60)
        return run.wait("paid")

    flow = declare_workflow(function)
    id = submit(flow, "a")
    [epoch] = send(flow)
    worker = in_thread(lambda: execute(flow.name, epoch))
    inside.wait(60)
    signalling = in_thread(lambda: flow.signal("paid", 7, key="a"))
    wait_until(someone_waits_for_a_lock)
    go_on.set()
    assert (worker.result(60), signalling.result(60)) == (1, True)
    drain()
    assert operation(id).result == 7


@pytest.mark.slow
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.tuples(st.booleans(), st.sampled_from(["run", "twice", "die", "lose"])), max_size=14
    )
)
def test_whatever_happens_to_messages_and_workers_each_step_is_done_once(clock, fates):
    registry.commands.clear()
    shout = declare_shout()

    def function(run):
        first = run.call("first", shout, Note(text="first"))
        return [
            first,
            *run.map("all", shout, notes("abc")),
            run.call("last", shout, Note(text="z")),
        ]

    flow = declare_workflow(function, attempts=100)
    with transaction.atomic():
        id = submit(flow, "a")
        for of_the_run, fate in fates:
            declared = flow if of_the_run else shout
            for epoch in send(declared, size=2):
                if fate == "die":
                    claims.claim(
                        declared.name, epoch, worker="gone", lease=flow.lease, running=True
                    )
                for _ in range({"run": 1, "twice": 2}.get(fate, 0)):
                    execute(declared.name, epoch)
            clock.advance(timedelta(minutes=5))
            recover.recover_leases()
            recover.recover_messages(lambda queue: True)
            delays.release()
        clock.advance(timedelta(hours=2))
        drain(raise_errors=True)
        assert operation(id).result == ["FIRST", *"ABC", "Z"]
        assert (sorted(written()), written()[-1]) == (["a", "b", "c", "first", "z"], "z")
        transaction.set_rollback(True)


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("how", ["code", "operator", "skip"])
def test_a_run_may_be_cancelled_while_the_run_that_it_called_is_ending(how):
    inside, go_on = threading.Event(), threading.Event()

    def finish(run):
        inside.set()
        go_on.wait(60)

    def call(run):
        if how == "skip" and inside.is_set():
            raise Skip("no longer wanted")
        run.call("inner", inner, Note())

    inner, outer = declare_workflow(finish, "test.inner"), declare_workflow(call)
    id = submit(outer, "a")
    execute(outer.name, *send(outer))
    cancel = {
        "code": lambda: outer.cancel(id=id),
        "operator": lambda: interventions.cancel([id], description="one", **BY),
        "skip": lambda: transitions.wake([id]) and execute(outer.name, *send(outer)),
    }[how]
    [epoch] = send(inner)
    worker = in_thread(lambda: execute(inner.name, epoch))
    inside.wait(60)
    cancelling = in_thread(cancel)
    wait_until(someone_waits_for_a_lock)
    go_on.set()
    assert worker.result(60) and cancelling.result(60)
    endings = dict(Operation.objects.values_list("command", "ending"))
    assert endings == {outer.name: Status.CANCELLED, inner.name: Status.SUCCEEDED}
    assert not Failure.objects.exists()
