"""Chords, while Celery's own workers still run."""

import pytest
from celery import chord, group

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


@pytest.mark.parametrize("followed", [False, True])
@pytest.mark.parametrize("numbers", [[], [1, 2]])
def test_a_moved_part_that_a_group_replaces_stays_in_its_chord(clock, followed, numbers):
    side = Ours(clock, task_cls=None)
    moved = side.task(add, name="moved", base=Task)

    @side.task(name="split", base=Task, bind=True)
    def split(self):
        return self.replace(group([moved.s(n, 0) for n in numbers]))

    side.start()
    result = chord([split.s() | moved.s([]) if followed else split.s()], moved.s([5])).delay()
    side.work()
    assert result.get(timeout=1) == [numbers, 5]


def test_a_task_that_has_not_moved_is_replaced_on_the_broker(clock):
    side = Ours(clock, task_cls=None)
    left = side.task(add, name="left")
    split = side.task(lambda self: self.replace(group([left.s(1, 1)])), name="split", bind=True)
    side.start()
    result = split.delay()
    celery_worker = Stock()
    celery_worker.app = side.app
    celery_worker.work()
    assert (result.get(timeout=1), Operation.objects.count()) == ([2], 0)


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
