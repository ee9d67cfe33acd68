"""A message carries the signatures of what follows it: its links, its chain and its chord."""

import pytest
from celery import chord

from leveling.deadletters import replay
from leveling.models import DeadLetter, Operation
from tests.support.celery_tasks import add, fail


@pytest.mark.parametrize("links", [1, 2])
def test_a_replayed_step_calls_a_task_that_was_also_its_errback(ours, links):
    seen = []
    note = ours.task(lambda word: seen.append(word), name="note")
    plus, flaky = ours.task(add), ours.task(lambda: 1 if seen else fail(), name="flaky")
    ours.start()
    step = flaky.s().set(link=[note.si("done")] * links).on_error(note.si("failed"))
    (step | plus.s(1)).delay()
    ours.work()
    replay.start(DeadLetter.objects.all(), limit=1, rate=1, by="me", reason="", description="all")
    ours.work()
    assert seen == ["failed", *["done"] * links]


def test_no_other_task_keeps_the_arguments_of_a_secret_one(ours):
    seen, plus = [], ours.task(add)
    hushed = ours.task(lambda word: seen.append(word), name="hushed", leveling={"secret": True})
    ours.start()
    (plus.s(1, 1) | hushed.si("hunter2")).delay()
    chord([plus.s(1, 1)], hushed.si("hunter2")).delay()
    plus.apply_async((1, 1), link=hushed.si("hunter2"))
    plus.delay(2, 2)
    assert Operation.objects.filter(secret=False).count() == 1
    ours.work()
    assert seen == ["hunter2"] * 3
    assert not Operation.objects.filter(payload__contains="hunter2").exists()
