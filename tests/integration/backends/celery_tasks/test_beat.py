"""`beat_schedule`, with no beat."""

from datetime import UTC, timedelta
from types import SimpleNamespace

import pytest
from celery import signals
from celery.schedules import crontab

from leveling.backends.celery import Task
from leveling.core import registry
from leveling.db import clock as engine_clock
from leveling.models import Operation
from tests.support.celery_tasks import Ours, add


@pytest.mark.slow
def test_the_beat_schedule_fires_with_no_beat(ours, clock):
    seen = []
    ours.task(lambda what: seen.append((what, engine_clock.read())), name="note")
    ours.app.conf.timezone = "Asia/Tokyo"
    friday_13 = crontab(30, 9, day_of_week="fri", day_of_month=13)
    ours.app.conf.beat_schedule = {
        "Friday 13": {"task": "note", "schedule": friday_13, "args": ["friday"]},
        "rare": {"task": "note", "schedule": 300 * 86400, "kwargs": {"what": "rare"}},
    }
    ours.app.conf.result_expires = None
    ours.start()
    began = engine_clock.read()
    clock.run_for(timedelta(days=430), raise_errors=True)
    fridays = {at.astimezone(UTC).strftime("%a %d %H:%M") for what, at in seen if what == "friday"}
    assert fridays == {"Fri 13 00:30"}
    assert [round((at - began) / timedelta(days=1)) for what, at in seen if what == "rare"] == [300]


def test_a_beat_that_still_runs_leaves_out_what_leveling_fires(clock):
    side = Ours(clock, task_cls=None)
    side.task(add, name="moved", base=Task)
    entries = {name: {"task": name, "schedule": 60} for name in ("moved", "left")}
    side.app.conf.beat_schedule = entries
    side.start()
    beat = type("Service", (), {"app": side.app, "scheduler": SimpleNamespace(schedule=entries)})
    signals.beat_init.send(sender=beat)
    assert (list(entries), [key for *_, key in registry.schedules]) == (["left"], ["moved"])


def test_old_results_are_cleaned_up(ours, clock):
    ours.start()
    clock.run_for(timedelta(days=1), raise_errors=True)
    [cleanup] = Operation.objects.filter(command="celery.queue.normal")
    assert ("celery.backend_cleanup" in cleanup.payload, cleanup.ending) == (True, "succeeded")
