"""What is not supported is named."""

import pytest
from celery import chord
from celery.exceptions import NotRegistered
from celery.schedules import schedule

from leveling.backends.celery import Unsupported, support
from leveling.models import Operation
from tests.support.celery_tasks import add


def test_all_that_is_unsupported_is_named_at_start_up(ours):
    ours.task(add, name="pickled", serializer="pickle")
    ours.task(add, name="requested", Request="shop:Request")
    ours.task(add, name="optioned", leveling={"ordering": str})
    ours.app.conf.beat_schedule = {
        "fast": {"task": "pickled", "schedule": 0.1},
        "relative": {"task": "pickled", "schedule": schedule(60, relative=True)},
        "misspelt": {"task": "pickeld", "schedule": 60},
    }
    with pytest.raises(Unsupported) as refusal:
        ours.start()
    named = ["'pickle'", "`Request`", "'ordering'", "a second", "`relative`", "'pickeld'"]
    for word, line in zip(named, str(refusal.value).splitlines(), strict=True):
        assert word in line


@pytest.mark.parametrize(("name", "value"), [("result_backend", "rpc://"), ("task_protocol", 1)])
def test_an_unsupported_setting_is_named(ours, name, value):
    ours.app.conf[name] = value
    with pytest.raises(Unsupported, match=name):
        ours.start()


def test_a_setting_with_no_effect_is_pointed_out(ours):
    ours.start()
    assert "leveling.W010" not in [each.id for each in support.warnings(ours.app)]
    ours.app.conf.worker_max_tasks_per_child = 5
    assert "worker_max_tasks_per_child." in support.warnings(ours.app)[0].msg


def test_an_unsupported_call_is_named_and_nothing_is_written(ours):
    task, limited = ours.task(add), ours.task(add, name="limited", rate_limit="1/s")
    ours.start()
    calls = {
        "serializer": lambda: task.apply_async((1, 2), serializer="pickle"),
        "routing_key": lambda: task.apply_async((1, 2), routing_key="other"),
        "'nowhere'": lambda: task.apply_async((1, 2), queue="nowhere"),
        "priority": lambda: task.apply_async((1, 2), queue="low", priority=3),
        "rate_limit": lambda: limited.apply_async((1, 2), priority=3),
        "'absent'": lambda: chord([task.s(1, 2), task.s(1, 2).set(queue="absent")])(task.s(1)),
        "terminate": lambda: task.AsyncResult("x").revoke(terminate=True),
        "ping": ours.app.control.ping,
        "purge": ours.app.control.purge,
    }
    for word, refused in calls.items():
        with pytest.raises(Unsupported, match=word):
            refused()
    with pytest.raises(NotRegistered, match="elsewhere"):
        ours.app.send_task("elsewhere")
    assert not Operation.objects.exists()
