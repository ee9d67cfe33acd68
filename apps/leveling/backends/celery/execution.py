"""Run one message through Celery's own tracer, and turn its state into a command's outcome."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
from datetime import datetime
from functools import lru_cache
from importlib import import_module
from typing import Any

from celery import Celery, states
from celery.app import trace
from celery.app.task import Context
from django.db import close_old_connections, connection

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
    task, request = _find_task(app, message), message.request(redelivered=job.attempt > 1)
    part = chords.Part(message.id) if message.place and message.place.in_header else None
    token = attempt.current.set(this)
    try:
        with part.listening(task.backend) if part else nullcontext():
            _drop_if_unwanted(task, request, job)
            state, error = _trace(task, _tracer(task, job.now), request)
    finally:
        attempt.current.reset(token)
    failed = state == states.FAILURE or (state == states.REJECTED and not error.requeue)
    failure = part.failure(error) if part and failed else None
    if this.held or failure:
        this.hand_on(failure)
    _raise_if_failed(task, state, error)
    return (part and part.result) or state


def _find_task(app: Celery, message: Message) -> Any:
    if message.task not in app.tasks and message.module:
        with suppress(ModuleNotFoundError):
            import_module(message.module)
    if message.task not in app.tasks:
        raise Retry("this worker does not have the task")
    return app.tasks[message.task]


def _drop_if_unwanted(task: Any, request: dict[str, Any], job: Job[Message]) -> None:
    expires = moment(task.app, request["expires"])
    expired = bool(expires and expires <= job.now)
    if expired or revoking.is_revoked(job):
        revoking.announce(task, job.payload, expired=expired)
        raise Skip("expired" if expired else "revoked")


@lru_cache(maxsize=100)
def _tracer(task: Any, claimed_at: datetime) -> Callable[..., Any]:
    """Built again for each message, since it keeps methods that a test may replace."""
    return trace.build_tracer(task.name, task, app=task.app)


def _trace(task: Any, tracer: Callable[..., Any], request: dict[str, Any]) -> tuple[str, Any]:
    hard, soft = request["timelimit"]
    hard, soft = hard or task.time_limit, soft or task.soft_time_limit
    try:
        with time_limits.enforcing(hard, soft):
            info = tracer(request["id"], request["args"], request["kwargs"], request).info
    except TimedOut:
        return states.FAILURE, time_limits.fail(task, Context(request), hard)
    finally:
        if not connection.in_atomic_block:
            close_old_connections()
    return (info.state, info.retval) if info else (states.SUCCESS, None)


def _raise_if_failed(task: Any, state: str, error: Any) -> None:
    if state == states.REJECTED:
        raise (Retry if error.requeue else Reject)("rejected by the task") from error
    if state != states.FAILURE:
        return
    if isinstance(error, tuple(task.throws)):
        raise Skip(f"expected {type(error).__name__}")
    unexpected_error.send(task.name, error=error)
    raise Reject(type(error).__name__) from error
