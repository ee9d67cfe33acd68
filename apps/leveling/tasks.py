"""The one Celery task, and the pool of workers that runs it."""

import gc
import logging
import os
import threading
from contextlib import suppress
from functools import partial
from queue import Empty
from typing import Any
from uuid import UUID

from celery import bootsteps, signals
from celery.exceptions import Retry
from django.db import close_old_connections
from django.urls import NoReverseMatch, reverse

from leveling.broker.celery import app
from leveling.broker.guards import WorkFailed, dead_children
from leveling.broker.messages import TASK
from leveling.broker.topology import work_queue
from leveling.conf import config
from leveling.core import registry
from leveling.core.causes import trace
from leveling.core.states import PARKED
from leveling.models import Process
from leveling.processes import daemon, presence
from leveling.processes.cores import pool_cores
from leveling.recovery import leases
from leveling.telemetry import counters, task_report
from leveling.worker.calls import Stuck
from leveling.worker.detached import detached, end_process
from leveling.worker.execution import execute

logger = logging.getLogger(__name__)

MOST_IDS_IN_A_LINK = 20


class MessageFailed(Exception):
    """Stands in for an error whose own message might reach Flower and the logs."""


@app.task(name=TASK, shared=False, throws=(WorkFailed,), Request="leveling.broker.guards:Request")
def run_message(command: str, epoch: str) -> str:
    """Its state and result are only for Flower. Each outcome is already stored."""
    with task_report.reporting(UUID(epoch)) as report, detached.allowed():
        _execute(command, report.id)
    if not report.outcomes:
        return "Nothing ended: its work was cancelled, taken back, or waits for something."
    outcomes, told = set(report.outcomes.values()), f"{report}: {_link(report)}"
    if outcomes.intersection(PARKED):
        raise WorkFailed(told)
    if task_report.RETRYING in outcomes:
        # Raised like this, Celery only reports it. The outbox sends the work again, as a new task.
        raise Retry(exc=WorkFailed(told))
    return told


def _link(report: task_report.TaskReport) -> str:
    """To these operations in the console."""
    ids = sorted(report.outcomes)
    query = "id__in=" + ",".join(id.hex for id in ids)
    if len(ids) > MOST_IDS_IN_A_LINK:
        # No index knows the task, so the link also bounds the ids.
        query = f"task={report.id}&id__gte={ids[0]}&id__lte={ids[-1]}"
    # A project that only runs workers may have no ROOT_URLCONF.
    with suppress(NoReverseMatch, AttributeError):
        return f"{config().site_url}{reverse('admin:leveling_operation_changelist')}?{query}"
    return query


def _execute(command: str, epoch: UUID) -> None:
    try:
        execute(command, epoch)
        return
    except Stuck:
        end_process(command)
    except Exception as error:
        if command in registry.commands and registry.commands[command].secret:
            logger.error("A message could not be run:\n%s", trace(error))
        else:
            logger.exception("A message could not be run")
        failure = MessageFailed(type(error).__name__)
    finally:
        close_old_connections()
    raise failure


def run_pool(queue: str, concurrency: int, name: str) -> int:
    """Work until stopped, and return the exit code. SIGTERM lets running messages finish."""

    class Presence(bootsteps.StartStopStep):
        requires = ("celery.worker.components:Pool",)

        def start(self, parent: Any) -> None:
            report = partial(_report, queue, concurrency, parent.pool)
            self.thread = threading.Thread(target=report, daemon=True)
            self.thread.start()

        def stop(self, parent: Any) -> None:
            dead_children.put(0)

    daemon.keep_connections_open()
    pool_cores.divide_among(concurrency)
    signals.worker_process_shutdown.connect(_finish_calls)
    app.steps["worker"].add(Presence)
    worker = app.Worker(
        hostname=name,
        queues=[work_queue(queue).name],
        pool_cls="prefork",
        concurrency=concurrency,
        loglevel=_prepare_logging(),
        heartbeat_interval=10,
        without_gossip=True,
        without_mingle=True,
        quiet=True,
    )
    # The children then share the loaded code with this process, and never scan it.
    gc.freeze()
    worker.start()
    with daemon.logging_errors("sign off"):
        presence.leave(Process.Kind.WORKER)
    return worker.exitcode or 0


def _prepare_logging() -> int:
    """Returns the level that Celery is to give the root logger: the project's, if it has one."""
    root, start_up = logging.getLogger(), logging.getLogger("celery.apps.worker")
    if not root.handlers:
        return logging.INFO
    # The line that says that the pool is ready counts as the engine's.
    start_up.setLevel(start_up.level or logger.getEffectiveLevel())
    return root.level or logging.DEBUG


def _finish_calls(exitcode: int, **_: Any) -> None:
    if detached and not exitcode:
        logger.info("Waiting for slow calls to end")
        detached.wait()
        counters.flush()


def _report(queue: str, concurrency: int, pool: Any) -> None:
    """Tell the relay that this pool is here, and free the work of any child that dies."""
    dead: list[int] = []
    children: set[int] = set()
    while 0 not in dead:
        with daemon.logging_errors("report for work"):
            # Celery reports only a death in a task, and a child may have calls outside any.
            before, children = children, set(pool.info["processes"])
            dead += before - children
            # Kept through an outage: until its leases end, a child's work fills the window.
            while dead:
                leases.end_for(presence.worker_name(os.getpid(), dead[-1]))
                dead.pop()
            presence.beat(Process.Kind.WORKER, queue=queue, concurrency=concurrency)
        with suppress(Empty):
            dead.append(dead_children.get(timeout=presence.BEAT_SECONDS))
