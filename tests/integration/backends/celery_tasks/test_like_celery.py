"""Each test runs on stock Celery and on Leveling, and expects the same."""

from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import celery
import pytest
from celery import signals
from celery.exceptions import Ignore, MaxRetriesExceededError
from django.db import transaction
from kombu.exceptions import EncodeError
from pydantic import BaseModel

from tests.support.celery_tasks import add, fail, hear, revoke


class Point(BaseModel):
    x: int


def test_arguments_arrive_as_kombus_json_carries_them(side):
    seen = []
    task = side.task(lambda *args, **kwargs: seen.append((list(args), kwargs)), name="see")
    side.start()
    kept = [datetime(2030, 1, 2, tzinfo=UTC), date(2030, 1, 2), Decimal("1.10"), UUID(int=7)]
    kept += [b"\xff", "\0\ud800é", 2**80, float("inf"), None]
    task.delay(*kept, pair=(1, 2), table={1: 2})
    side.work()
    assert seen == [(kept, {"pair": [1, 2], "table": {"1": 2}})]


def test_bad_arguments_are_refused_to_the_caller(side):
    task = side.task(add)
    side.start()
    with pytest.raises(TypeError):
        task.delay(1)
    with pytest.raises(EncodeError):
        task.delay(1, object())


def test_a_pydantic_argument_is_rebuilt(side):
    @side.task(pydantic=True)
    def double(point: Point) -> Point:
        return Point(x=2 * point.x)

    side.start()
    result = double.delay({"x": 2})
    side.work()
    assert result.get() == {"x": 4}


@pytest.mark.parametrize("name", ["Shop.Tasks:SendMail", "7 días", "normal", "x" * 200])
def test_a_task_of_any_name_is_called_by_its_name(side, name):
    side.task(add, name=name)
    side.task(fail, name=name.swapcase())
    side.start()
    result = side.app.send_task(name, (1,), {"b": 2})
    assert result.state == "PENDING"
    side.work()
    assert (result.state, result.get()) == ("SUCCESS", 3)


def test_the_request(side):
    seen = []

    @side.task(bind=True, name="look")
    def look(self, depth):
        seen.append(self.request)
        if depth:
            look.delay(0)

    side.start()
    eta = datetime.now(UTC) + timedelta(seconds=9)
    options = {"headers": {"shop": 7}, "priority": 3, "time_limit": 60, "shadow": "peek"}
    look.apply_async((1,), task_id="first", eta=eta, **options)
    side.work()
    first, second = seen
    assert (first.id, first.root_id, first.parent_id, first.retries) == ("first", "first", None, 0)
    assert (first.task, list(first.args), first.kwargs, first.shadow) == ("look", [1], {}, "peek")
    assert (first.eta, list(first.timelimit)) == (eta.isoformat(), [60, None])
    assert (first.headers, first.correlation_id) == ({"shop": 7}, "first")
    assert (first.delivery_info["routing_key"], first.delivery_info["priority"]) == ("celery", 3)
    assert not (first.is_eager or first.called_directly)
    assert (second.root_id, second.parent_id) == ("first", "first")


@pytest.mark.parametrize("options", [{}, {"countdown": 1, "root_id": "root", "retries": 2}])
def test_a_task_gets_every_header_that_was_published(side, request, options):
    published, seen = [], []

    def note(headers, **_):
        published.append(dict(headers))

    signals.before_task_publish.connect(note)
    request.addfinalizer(lambda: signals.before_task_publish.disconnect(note))
    task = side.task(lambda self: seen.append(vars(self.request)), name="see", bind=True)
    side.start()
    task.apply_async(**options)
    side.work()
    assert [{name: seen[0][name] for name in published[0]}] == published


def test_a_header_may_hold_a_time(side):
    seen, at = [], datetime(2030, 1, 2, tzinfo=UTC)
    task = side.task(lambda self: seen.append(self.request.headers), name="see", bind=True)
    side.start()
    task.apply_async(headers={"at": at})
    side.work()
    assert seen == [{"at": at}]


def test_an_id_that_is_used_twice_runs_twice(side):
    seen = []
    task = side.task(lambda: seen.append(1), name="see")
    side.start()
    for _ in range(2):
        task.apply_async(task_id="same")
    side.work()
    assert seen == [1, 1]


def test_a_failure_is_stored_and_is_not_tried_again(side, request):
    names = ("before_task_publish", "after_task_publish", "task_prerun", "task_failure")
    heard = hear(request, *names, "task_postrun", "task_success")
    task = side.task(fail)
    side.start()
    result = task.delay()
    side.work()
    assert heard == [*names, "task_postrun"]
    assert result.state == "FAILURE"
    with pytest.raises(KeyError, match="no"):
        result.get()


def test_a_retry_takes_new_arguments_and_outlives_a_rollback(side, request):
    heard = hear(request, "task_retry", "task_success")

    @side.task(bind=True)
    def count(self, n):
        with transaction.atomic():
            if n < 2:
                raise self.retry((n + 1,), countdown=5)
        return n, self.request.retries

    side.start()
    result = count.delay(0)
    side.work()
    assert result.get() == [2, 2]
    assert heard == ["task_retry", "task_retry", "task_success"]


def test_one_run_may_ask_for_several_retries(side):
    seen = []

    @side.task(bind=True)
    def split(self, items):
        if len(items) == 1:
            return seen.extend(items)
        for item in items:
            self.retry(([item],), throw=False)
        return None

    side.start()
    split.delay(["a", "b", "b"])
    side.work()
    assert sorted(seen) == ["a", "b", "b"]


def test_retries_run_out(side):
    @side.task(bind=True, max_retries=2)
    def again(self):
        raise self.retry()

    side.start()
    result = again.delay()
    side.work()
    with pytest.raises(MaxRetriesExceededError):
        result.get()


def test_autoretry_backs_off(side, request):
    waits = []

    class Noting(celery.Task):
        def on_retry(self, exc, task_id, args, kwargs, einfo):
            waits.append(getattr(einfo.exception, "exc", einfo.exception).when)

    options = {"autoretry_for": [KeyError], "retry_backoff": 2, "retry_jitter": False}
    task = side.task(fail, base=Noting, **options)
    side.start()
    result = task.delay()
    side.work()
    assert (waits, result.state) == ([2, 4, 8], "FAILURE")


def test_a_state_of_its_own_stays_when_the_task_is_ignored(side):
    @side.task(bind=True)
    def halfway(self):
        self.update_state(state="PROGRESS", meta={"done": 5})
        raise Ignore

    side.start()
    result = halfway.delay()
    side.work()
    assert (result.state, result.info) == ("PROGRESS", {"done": 5})


def test_track_started_and_ignore_result(side):
    @side.task(bind=True, track_started=True)
    def own_state(self):
        return self.AsyncResult(self.request.id).state

    quiet = side.task(add, ignore_result=True)
    side.start()
    started, ignored = own_state.delay(), quiet.delay(1, 2)
    side.work()
    assert (started.get(), ignored.state) == ("STARTED", "PENDING")


@pytest.mark.parametrize("how", ["expired", "revoked"])
def test_an_unwanted_task_does_not_run(side, request, how):
    heard = hear(request, "task_revoked", "task_prerun")
    task = side.task(add)
    side.start()
    if how == "expired":
        result = task.apply_async((1, 2), expires=datetime.now(UTC) - timedelta(seconds=1))
    else:
        revoke(side, result := task.apply_async((1, 2), countdown=60))
    side.work()
    assert (heard, result.state, str(result.result)) == (["task_revoked"], "REVOKED", how)


def test_a_step_is_revoked_before_it_is_sent(side):
    task = side.task(add)
    side.start()
    revoke(side, result := (task.s(1, 2) | task.s(3)).delay())
    side.work()
    assert (result.parent.state, result.state) == ("SUCCESS", "REVOKED")


def test_eager_mode(side):
    side.app.conf.task_always_eager = True
    task = side.task(add)
    side.start()
    assert task.delay(1, 2).get() == 3
    assert (task.s(1, 2) | task.s(3)).delay().get() == 6
