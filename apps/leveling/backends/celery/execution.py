"""Run one message through Celery's own tracer, and turn its state into a command's outcome."""

import threading
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from typing import Any

from celery import Celery, states
from celery.app.task import Context
from celery.app.trace import build_tracer
from django.db import connection, connections

from leveling.backends.celery import attempt, chords, revoking, time_limits
from leveling.backends.celery.attempt import Attempt
from leveling.backends.celery.message import Message, moment
from leveling.core.job import Job
from leveling.core.outcomes import Reject, Retry, Skip, TimedOut
from leveling.worker.failures import unexpected_error


def run(app: Celery, job: Job[Message]) -> Any:
    """Runs a Celery task."""
    app.set_current()
    message, this = job.payload, Attempt(job)
    runner = _runner(app, message.task, message.module, job.now, threading.get_ident())
    part = chords.Part(message.id) if message.place and message.place.in_header else None
    token = attempt.current.set(this)
    try:
        if part:
            with part.listening(runner.task.backend):
                state, error = runner.run(job)
        else:
            state, error = runner.run(job)
    finally:
        attempt.current.reset(token)
    failed = state == states.FAILURE or (state == states.REJECTED and not error.requeue)
    failure = part.failure(error) if part and failed else None
    if this.held or failure:
        this.hand_on(failure)
    _raise_if_failed(runner.task, state, error)
    # A plain success says no more than the operation's own ending.
    return (part and part.result) or (None if state == states.SUCCESS else state)


class Runner:
    """Runs one task's jobs of one message, in one thread."""

    def __init__(self, task: Any) -> None:
        self.task = task
        self._tracer = _tracer_of(task)
        # Looking these up takes longer than checking them.
        self._databases = [] if connection.in_atomic_block else connections.all()

    def run(self, job: Job[Message]) -> tuple[str, Any]:
        """Returns the task's state, and its error if it has one."""
        request = job.payload.request(redelivered=job.attempt > 1)
        self._drop_if_unwanted(job, request["expires"])
        hard, soft = request["timelimit"]
        hard, soft = hard or self.task.time_limit, soft or self.task.soft_time_limit
        call = request["id"], request["args"], request["kwargs"], request
        try:
            if hard or soft:
                with time_limits.enforcing(hard, soft):
                    info = self._tracer(*call).info
            else:
                info = self._tracer(*call).info
        except TimedOut:
            return states.FAILURE, time_limits.fail(self.task, Context(request), hard)
        finally:
            for database in self._databases:
                database.close_if_unusable_or_obsolete()
        return (info.state, info.retval) if info else (states.SUCCESS, None)

    def _drop_if_unwanted(self, job: Job[Message], expires: str | None) -> None:
        until = moment(self.task.app, expires) if expires else None
        expired = bool(until and until <= job.now)
        if expired or revoking.is_revoked(job):
            revoking.announce(self.task, job.payload, expired=expired)
            raise Skip("expired" if expired else "revoked")


def _tracer_of(task: Any) -> Any:
    """It must not skip a task whose success is stored: what follows it may not be written yet."""
    conf = task.app.conf
    wanted = conf.worker_deduplicate_successful_tasks
    conf.worker_deduplicate_successful_tasks = False
    try:
        return build_tracer(task.name, task, app=task.app)
    finally:
        conf.worker_deduplicate_successful_tasks = wanted


@lru_cache(maxsize=100)
def _runner(app: Celery, name: str, module: str, claimed_at: datetime, thread: int) -> Runner:
    """Made again for each message, since its tracer keeps methods that a test may replace."""
    if name not in app.tasks and module:
        with suppress(ModuleNotFoundError):
            import_module(module)
    if name not in app.tasks:
        raise Retry("this worker does not have the task")
    return Runner(app.tasks[name])


def _raise_if_failed(task: Any, state: str, error: Any) -> None:
    if state == states.REJECTED:
        raise (Retry if error.requeue else Reject)("rejected by the task") from error
    if state != states.FAILURE:
        return
    if isinstance(error, tuple(task.throws)):
        raise Skip(f"expected {type(error).__name__}")
    unexpected_error.send(task.name, error=error)
    raise Reject(type(error).__name__) from error
