"""Each chain, group and chord runs on stock Celery and on Leveling, and gives the same."""

import os
from datetime import date
from decimal import Decimal

import pytest
from celery import VERSION, chain, chord, group
from celery.exceptions import ChordError
from celery.result import GroupResult
from django.db import connection, transaction

from tests.support.celery_tasks import Stock, add, fail, revoke, total


@pytest.fixture
def on_redis(side):
    """The result backend with which Celery can do most."""
    side.app.conf.result_backend = os.environ["REDIS_URL"]
    yield side
    # A result that is collected at exit would try to reach a server that has been stopped.
    side.app.backend.remove_pending_result = lambda result: None


def stored(result):
    return list(map(stored, result)) if isinstance(result, GroupResult) else result.result


def test_chains_groups_and_chords(side):
    plus, sum_up = side.task(add), side.task(total)
    side.start()
    results = [
        chain(plus.s(1, 2), plus.s(3), plus.s(4)).delay(),
        group(plus.s(n, n) for n in range(3)).delay(),
        chord([plus.s(n, n) for n in range(4)], sum_up.s()).delay(),
        (plus.s(1, 1) | group(plus.s(1), plus.s(2) | plus.s(3)) | sum_up.s() | plus.s(1)).delay(),
        plus.chunks([(1, 1), (2, 2), (3, 3)], 2).delay(),
        chord([], sum_up.s()).delay(),
    ]
    side.work()
    assert [each.get(timeout=1) for each in results] == [10, [0, 2, 4], 12, 11, [[2, 4], [6]], 0]


def test_a_failure_stops_a_chain_or_a_chord_and_calls_its_errback(side):
    seen = []
    plus, broken = side.task(add), side.task(fail)
    errback = side.task(lambda request, error, traceback: seen.append(type(error)), name="errback")
    side.start()
    chained = (broken.s() | plus.s(1)).apply_async(link_error=errback.s())
    side.work()
    joined = chord([plus.s(1, 1), broken.s()], plus.s([]).on_error(errback.s())).delay()
    side.work()
    assert (chained.state, joined.state, seen) == ("FAILURE", "FAILURE", [KeyError, ChordError])


def test_a_task_replaces_itself_inside_a_transaction(side):
    plus = side.task(add)

    @side.task(bind=True)
    def stand_in(self):
        with transaction.atomic():
            raise self.replace(plus.s(1, 2) | plus.s(3))

    side.start()
    result = stand_in.delay()
    side.work()
    assert result.get(timeout=1) == 6


def test_canvases_nest(on_redis):
    plus, sum_up = on_redis.task(add), on_redis.task(total)
    on_redis.start()

    def pair(n):
        return chord([plus.si(n, 0), plus.si(n, 1)], sum_up.s())

    results = [
        chord([pair(1), pair(2), plus.s(1, 1)], sum_up.s()).delay(),
        chord([chord([pair(1), pair(2)], sum_up.s()), pair(3) | plus.s(1)], sum_up.s()).delay(),
        group(pair(1), plus.s(1, 1) | plus.s(1), group(plus.s(2, 2), plus.s(3, 3))).delay(),
        (pair(1) | group(plus.s(1), plus.s(2)) | sum_up.s()).delay(),
        (plus.s(1, 1) | group(plus.s(1), plus.s(2))).delay(),
        chord([plus.s(1, 1), plus.s(2, 2)], group(sum_up.s(), plus.s([1]))).delay(),
        chord((plus.s(n, n) for n in range(3)), sum_up.s() | plus.s(1)).delay(),
    ]
    on_redis.work()
    expected = [10, 16, [3, 3, 4, 6], 9, [3, 4], [6, [2, 4, 1]], 7]
    assert list(map(stored, results)) == expected


def test_partial_arguments_and_immutable_signatures(side):
    plus, sum_up = side.task(add), side.task(total)
    side.start()
    results = [
        (plus.s(1) | plus.s(2)).delay(10),
        (plus.s(1, 1) | plus.si(5, 5) | plus.s(b=1)).delay(),
        group(plus.s(1), plus.si(2, 2)).delay(10),
        chord([plus.s(1), plus.s(2)], sum_up.s()).delay(10),
        chord([plus.s(1, 1)], plus.si(3, 4)).delay(),
    ]
    side.work()
    assert [each.get(timeout=1) for each in results] == [13, 11, [11, 4], 23, 7]


def test_the_result_leads_to_those_of_the_steps(side):
    plus, sum_up = side.task(add), side.task(total)
    side.start()
    chained = (plus.s(1, 1) | plus.s(1) | plus.s(1)).apply_async(task_id="last")
    joined = chord([plus.s(1, 1), plus.s(2, 2)])(sum_up.s())
    grouped = group(plus.s(1, 1), plus.s(2, 2)).delay()
    grouped.save()
    assert (chained.id, grouped.completed_count(), joined.ready()) == ("last", 0, False)
    side.work()
    assert (chained.parent.parent.get(), chained.parent.get(), chained.get()) == (2, 3, 4)
    assert joined.parent.get() == side.app.GroupResult.restore(grouped.id).get() == [2, 4]


def test_a_body_gets_values_as_kombus_json_carries_them_and_in_order(side):
    values, seen = [Decimal("1.10"), date(2030, 1, 2), None, "\0\ud800", {"id": 1}, 2**80], []
    pick = side.task(lambda index: values[index], name="pick")
    body = side.task(lambda results: seen.extend(results), name="body")
    side.start()
    chord(pick.s(n).set(countdown=60 - n) for n in range(len(values)))(body.s())
    side.work()
    assert seen == values


def test_a_task_knows_its_place_and_may_end_its_chain(side):
    seen = []

    @side.task(bind=True)
    def look(self, *_, stop=False):
        request = self.request
        seen.append((request.id, request.parent_id, request.root_id, len(request.chain or ())))
        if stop:
            request.chain = None

    side.start()
    steps = look.s().set(task_id="a"), look.s(stop=True).set(task_id="b"), look.s()
    result = chain(*steps).delay()
    side.work()
    assert (seen, result.state) == ([("a", None, "a", 2), ("b", "a", "a", 1)], "PENDING")


def test_links_get_the_result_and_errbacks_the_id(side):
    seen = []
    plus, broken = side.task(add), side.task(fail)
    note = side.task(lambda value: seen.append(value), name="note")
    side.start()
    first = plus.s(1, 1).set(link=[note.s(), plus.s(5) | note.s()])
    (first | plus.s(1)).apply_async(link=note.s())
    chord([plus.s(2, 2).set(link=note.s())], plus.s([]).set(link=note.s())).delay()
    (plus.s(1, 1) | broken.s().set(task_id="bad").on_error(note.s())).delay()
    side.work()
    assert sorted(map(str, seen)) == ["2", "3", "4", "7", "[4]", "bad"]


def test_a_step_and_a_part_may_be_retried(side):
    @side.task(bind=True)
    def late(self, n):
        if self.request.retries < 2:
            raise self.retry(countdown=30)
        return n + 1

    sum_up = side.task(total)
    side.start()
    result = (late.s(0) | group(late.s(), late.s() | late.s()) | sum_up.s() | late.s()).delay()
    side.work()
    assert result.get(timeout=1) == 6


@pytest.mark.parametrize("shape", ["task", "chain", "group", "chord"])
def test_a_step_and_a_part_may_be_replaced(on_redis, shape):
    if shape == "group" and isinstance(on_redis, Stock) and VERSION < (5, 7):
        pytest.skip("older Celery gives all members one index, so their order is by chance")
    plus, sum_up = on_redis.task(add), on_redis.task(total)
    wrap = on_redis.task(lambda value: [value], name="wrap")

    @on_redis.task(bind=True)
    def stand_in(self, n):
        both = group(plus.s(n, 0), plus.s(n, 1))
        shapes = {"task": plus.s(n, 1), "chain": plus.s(n, 1) | plus.s(1), "group": both}
        raise self.replace(shapes.get(shape) or both | sum_up.s())

    on_redis.start()
    results = [
        stand_in.delay(2),
        (plus.s(1, 1) | stand_in.s() | wrap.s()).delay(),
        chord([stand_in.s(2), plus.s(0, 0)], wrap.s()).delay(),
    ]
    on_redis.work()
    value = {"task": 3, "chain": 4, "group": [2, 3], "chord": 5}[shape]
    assert list(map(stored, results)) == [value, [value], [[value, 0]]]


def test_a_part_may_add_to_its_chord(on_redis):
    plus, sum_up = on_redis.task(add), on_redis.task(total)

    @on_redis.task(bind=True)
    def more(self):
        self.add_to_chord(plus.s(10, 10))
        plus.delay(100, 100)
        return 1

    on_redis.start()
    result = chord([more.s(), more.s()], sum_up.s()).delay()
    on_redis.work()
    assert result.result == 42


def test_each_retry_of_a_part_may_add_to_its_chord(on_redis):
    plus, sum_up = on_redis.task(add), on_redis.task(total)

    @on_redis.task(bind=True)
    def pages(self, page):
        self.add_to_chord(plus.s(page, 0))
        if page < 3:
            raise self.retry((page + 1,), countdown=0)
        return 0

    on_redis.start()
    result = chord([pages.s(1)], sum_up.s()).delay()
    on_redis.work()
    assert result.result == 6


@pytest.mark.django_db(transaction=True)
def test_a_chord_fails_even_if_a_query_of_its_errback_does(side):
    seen = []

    @side.task
    def errback(request, error, traceback):
        seen.append(type(error))
        connection.cursor().execute("SELECT 1 / 0")

    broken, body = side.task(fail), side.task(total)
    side.start()
    result = chord([broken.s()], body.s().on_error(errback.s())).delay()
    side.work()
    assert (seen, result.state) == ([ChordError], "FAILURE")


def test_a_chords_errback_runs_once_and_after_the_rest_of_the_header(side):
    seen = []
    broken, slow = side.task(fail), side.task(lambda: seen.append("slow"), name="slow")
    errback = side.task(lambda request, error, traceback: seen.append("errback"), name="errback")
    body = side.task(total)
    side.start()
    header = [broken.s(), broken.s(), slow.s().set(countdown=60)]
    result = chord(header, body.s().on_error(errback.s())).delay()
    side.work()
    assert (seen, type(result.result)) == (["slow", "errback"], ChordError)
    assert "KeyError('no')" in str(result.result)


def test_a_revoked_part_fails_its_chord(side):
    plus, sum_up = side.task(add), side.task(total)
    side.start()
    result = chord([plus.s(1, 1), plus.s(2, 2).set(countdown=60)], sum_up.s()).delay()
    revoke(side, result.parent[1])
    side.work()
    assert (result.parent[1].state, type(result.result)) == ("REVOKED", ChordError)


def test_a_body_that_cannot_be_sent_fails_its_chord(side):
    plus = side.task(add)
    side.start()
    result = chord([plus.s(1, 1)], plus.s()).delay()
    side.work()
    with pytest.raises(ChordError, match="Callback error: TypeError"):
        result.get(timeout=1)


def test_a_chord_needs_a_result_backend(side):
    side.app.conf.result_backend = None
    plus = side.task(add)
    side.start()
    with pytest.raises(NotImplementedError, match="result backend"):
        chord([plus.s(1, 1)], plus.s([])).delay()
