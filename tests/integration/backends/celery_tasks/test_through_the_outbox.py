"""What Celery tasks gain in the outbox."""

import logging
import sys
import threading
import time
from contextlib import suppress
from datetime import timedelta
from uuid import uuid4

import pytest
from celery.exceptions import Reject, SoftTimeLimitExceeded, TimeLimitExceeded
from django.core.exceptions import ImproperlyConfigured
from django.db import transaction
from kombu import Queue

from leveling import Status, operations
from leveling.backends.celery import Task, revoking
from leveling.backends.celery_discovery import discover_celery_tasks
from leveling.broker.messages import Message
from leveling.core import registry
from leveling.dependencies import controls
from leveling.dependencies.permits import Unlimited
from leveling.models import DeadLetter, Operation, OutboxEntry
from leveling.testing import drain
from leveling.worker import sharing
from leveling.worker.execution import execute
from tests.support.celery_tasks import Ours, Stock, add, fail, hear
from tests.support.commands import send
from tests.support.fleet import Fleet


def call(result):
    return operations(reference=result.id).first()


def test_a_call_is_rolled_back_with_its_transaction(ours):
    task = ours.task(add)
    ours.start()
    with suppress(KeyError), transaction.atomic():
        task.delay(1, 2)
        task.delay_on_commit(1, 2)
        assert Operation.objects.count() == 2
        raise KeyError
    assert not Operation.objects.exists()


def test_a_countdown_waits_in_the_outbox_and_may_expire_there(ours, clock):
    task = ours.task(add)
    ours.start()
    clock.advance(timedelta(days=1))
    kept, late = (task.apply_async((1, 2), countdown=60, expires=span) for span in (90, 30))
    drain()
    assert call(kept).status == Status.SCHEDULED
    clock.advance(timedelta(seconds=61))
    drain()
    assert (kept.state, late.state) == ("SUCCESS", "REVOKED")


def test_a_failure_is_a_dead_letter_unless_it_is_expected(ours):
    broken, expected = ours.task(fail), ours.task(fail, name="expected", throws=(KeyError,))
    ours.start()
    dead, cancelled = broken.delay(), expected.delay()
    with pytest.raises(KeyError):
        drain(raise_errors=True)
    assert (call(dead).status, call(cancelled).status) == (Status.DEAD, Status.CANCELLED)
    assert DeadLetter.objects.get().cause == "KeyError"


def test_a_task_that_is_rejected_back_to_its_queue_runs_again(ours):
    @ours.task(bind=True)
    def once_more(self):
        if not self.request.delivery_info["redelivered"]:
            raise Reject(requeue=True)

    ours.start()
    result = once_more.delay()
    ours.work()
    assert result.state == "SUCCESS"


@pytest.mark.django_db(transaction=True)
def test_a_connection_that_a_task_leaves_unusable_does_not_reach_the_next(ours):
    seen = []

    @ours.task(ignore_result=True)
    def careless():
        seen.append(transaction.get_autocommit())
        transaction.set_autocommit(False)

    ours.start()
    for _ in range(3):
        careless.delay()
    drain(raise_errors=True)
    assert seen == [True] * 3


def test_a_revoked_id_is_remembered_for_three_hours(ours, clock):
    task = ours.task(add)
    ours.start()
    for id in ("old", "new"):
        ours.app.control.revoke(id)
        clock.advance(timedelta(hours=2))
    for id in ("old", "new"):
        task.apply_async((1, 2), task_id=id)
    drain()
    calls = Operation.objects.filter(command=task.name)
    assert dict(calls.values_list("reference", "note")) == {"old": "", "new": "revoked"}


@pytest.mark.parametrize(("level", "lines"), [("WARNING", 0), ("INFO", 1)])
def test_a_success_is_logged_at_the_projects_level(ours, caplog, level, lines):
    task = ours.task(add)
    caplog.set_level(logging.WARNING)
    caplog.set_level(level, "celery")
    ours.start()
    task.delay(1, 2)
    drain()
    assert caplog.text.count("succeeded in") == lines


def test_the_time_limits(ours):
    @ours.task(soft_time_limit=0.01)
    def gentle():
        try:
            threading.Event().wait(60)
        except SoftTimeLimitExceeded:
            return "tidied up"

    stubborn = ours.task(lambda: time.sleep(60), name="stubborn")
    ours.start()
    soft, hard = gentle.delay(), stubborn.apply_async(time_limit=0.2)
    drain()
    assert soft.get() == "tidied up"
    assert (type(hard.result), call(hard).status) == (TimeLimitExceeded, Status.DEAD)


def test_a_rate_limit_is_a_dependency_that_failures_do_not_pause(ours, clock):
    threads = []

    @ours.task(name="mail", rate_limit="6000/m")
    def mail():
        threads.append(threading.current_thread())
        raise KeyError

    ours.start()
    assert registry.dependencies()["mail.rate"].per_second == 100
    for _ in range(20):
        mail.delay()
    Fleet(clock).run(60, until=lambda: DeadLetter.objects.count() == 20)
    assert threads == [threading.main_thread()] * 20
    assert not controls.load().is_paused("mail.rate")


def test_a_rate_limited_task_waits_for_its_permit_or_is_handed_back(ours, monkeypatch):
    events = []

    class SecondTime(Unlimited):
        def acquire(self, tokens, *, may_probe):
            events.append("ask")
            return len(events) - 1, 0.001

    task = ours.task(lambda: events.append("run"), name="mail", rate_limit="1/s")
    ours.start()
    result = task.delay()
    for seconds, expected in ((0, []), (600, ["ask", "ask", "run"])):
        assert call(result).status == Status.QUEUED
        monkeypatch.setattr("leveling.worker.batch.STARTING_TIME", timedelta(seconds=seconds))
        execute("mail", *send(registry.commands["mail"]), SecondTime)
        assert events == expected


def test_a_celery_worker_that_drains_its_queue_keeps_its_own_retries(ours):
    later = ours.task(add)

    @ours.task(bind=True, name="old")
    def old(self):
        with transaction.atomic():
            if not self.request.retries:
                raise self.retry()
        return later.delay(1, 2).id

    ours.start()
    celery_worker = Stock()
    result = celery_worker.app.send_task("old")
    celery_worker.app = ours.app
    celery_worker.work()
    assert [each.reference for each in Operation.objects.all()] == [result.get(timeout=1)]


@pytest.mark.parametrize(
    ("settings", "options", "command", "queue"),
    [
        ({}, {}, "add", "normal"),
        ({}, {"priority": 5}, "celery.queue.high", "high"),
        ({"task_default_priority": 5}, {"priority": 2}, "celery.queue.low", "low"),
        ({"broker_url": "redis://"}, {"priority": 5}, "celery.queue.low", "low"),
        ({}, {"queue": "low"}, "celery.queue.low", "low"),
        ({"task_routes": {"a*": {"queue": "builds"}}}, {}, "add", "builds"),
        ({"task_routes": [lambda *_, **__: {"queue": "builds"}]}, {}, "add", "builds"),
        ({"task_queues": [Queue("celery"), Queue("b")]}, {"queue": "b"}, "celery.queue.b", "b"),
    ],
)
def test_a_call_and_its_retry_go_to_their_queue(
    ours, monkeypatch, settings, options, command, queue
):
    monkeypatch.delenv("CELERY_BROKER_URL")
    ours.app.conf.update(settings)
    task = ours.task(fail, name="add", autoretry_for=[KeyError], max_retries=1)
    ours.start()
    task.apply_async(**options)
    ours.work()
    assert [each.command for each in Operation.objects.all()] == [command, command]
    assert registry.commands[command].queue_name == queue


def test_flower_is_told_the_tasks_own_name(ours):
    task = ours.task(add, name="Shop:Add", leveling={"owner": "sales"})
    ours.start()
    command = registry.commands[call(task.delay(1, 2)).command]
    headers = Message(command, uuid4(), 1, 1).encode().properties["application_headers"]
    assert (headers["shadow"], command.owner) == ("Shop:Add", "sales")


def test_with_a_base_class_the_other_tasks_stay_on_the_broker(clock):
    side = Ours(clock, task_cls=None)
    moved, left = side.task(add, base=Task), side.task(add, name="left")
    side.start()
    result = (moved.s(1, 2) | left.s(3)).delay()
    side.work()
    written = set(Operation.objects.values_list("command", "reference"))
    assert written == {(moved.name, result.parent.id), ("celery.chain", result.id)}
    with side.app.connection_for_write() as connection:
        queue = connection.SimpleQueue(side.app.amqp.default_queue, no_ack=True)
        assert queue.get_nowait().headers["id"] == result.id


def test_tasks_are_discovered_and_one_that_is_defined_later_is_found(
    tmp_path, monkeypatch, configure
):
    task = "from late_shop import app\n@app.task(shared=False)\ndef {0}(): return '{0}'"
    (package := tmp_path / "late_shop").mkdir()
    (package / "__init__.py").write_text(
        "from tests.support.celery_tasks import make_app\n"
        "app = make_app(imports=['late_shop.listed'])\n"
        "app.autodiscover_tasks(['late_shop'], related_name='jobs')"
    )
    for name in ("jobs", "listed", "views"):
        (package / f"{name}.py").write_text(task.format(name))
    monkeypatch.syspath_prepend(tmp_path)
    configure(CELERY_APP="late_shop")
    discover_celery_tasks()
    assert {"late_shop.jobs.jobs", "late_shop.listed.listed"} <= registry.commands.keys()
    late = __import__("late_shop.views").views.views
    result = late.delay()
    late.app.tasks.unregister(late.name)
    del sys.modules["late_shop.views"]
    drain()
    assert result.get(timeout=1) == "views"


def test_a_full_backlog_does_not_refuse_a_retry(ours):
    @ours.task(bind=True, leveling={"max_backlog": 2})
    def again(self):
        raise self.retry(countdown=10)

    ours.start()
    for _ in range(2):
        again.delay()
    drain()
    assert list(OutboxEntry.objects.values_list("stage", "attempts")) == [("scheduled", 0)] * 2


def test_a_task_of_an_app_that_was_not_found_is_refused(ours):
    with pytest.raises(ImproperlyConfigured, match="CELERY_APP"):
        ours.task(add).delay(1, 2)


def test_a_revocation_is_announced_once_even_if_that_is_slow(clock, request, monkeypatch):
    monkeypatch.setattr(sharing, "QUICK_SECONDS", 60)
    monkeypatch.setattr(sharing, "_given_up_at", {})
    side, heard = Ours(clock), hear(request, "task_revoked")
    task = side.task(lambda: None, name="later")
    side.start()
    ids = [task.apply_async(countdown=3600).id for _ in range(3)]
    announce = revoking.announce

    def outlast_a_shared_transaction(task, request, **details):
        announce(task, request, **details)
        if len(heard) == 2:
            monkeypatch.setattr(sharing, "STALLED_SECONDS", 0)

    monkeypatch.setattr(revoking, "announce", outlast_a_shared_transaction)
    side.app.control.revoke(ids)
    drain(schedules=False)
    assert len(heard) == 3
