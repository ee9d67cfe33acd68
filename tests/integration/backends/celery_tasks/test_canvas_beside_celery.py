"""Chords, while Celery's own workers still run."""

import pytest
from celery import chord

from leveling.backends.celery import Task, Unsupported
from leveling.models import Operation
from tests.support.celery_tasks import Ours, Stock, add, total


def test_a_header_is_on_leveling_or_on_the_broker_but_not_on_both(clock):
    side = Ours(clock, task_cls=None)
    moved, left = side.task(add, name="moved", base=Task), side.task(add, name="left")
    side.start()
    with pytest.raises(Unsupported, match="'left'"):
        chord([moved.s(1, 1), moved.s(1, 1) | left.s(1)], moved.s([])).delay()
    assert not Operation.objects.exists()
    results = [chord([a.s(1, 1)], b.s([3])).delay() for a, b in ((moved, left), (left, moved))]
    celery_worker = Stock()
    celery_worker.app = side.app
    for each in (side, celery_worker, side):
        each.work()
    assert [each.get(timeout=1) for each in results] == [[2, 3], [2, 3]]


def test_a_chord_that_began_on_a_celery_worker_ends(ours):
    ours.task(add, name="add")
    ours.task(total, name="total")
    ours.start()
    celery_worker = Stock()
    celery_worker.start()
    old, old_sum = celery_worker.task(add, name="add"), celery_worker.task(total, name="total")
    result = chord([old.s(1, 1), old.s(2, 2) | old.s(1)], old_sum.s()).delay()
    celery_worker.app = ours.app
    ours.app.set_current()
    celery_worker.work()
    ours.work()
    assert result.get(timeout=1) == 7
