"""Celery's tracer, which logs each task's success only if the project asks for that.

A pool gives Celery's loggers the engine's level, for their lines about each message.
"""

import logging
from collections.abc import Callable
from typing import Any
from weakref import WeakSet

from celery import Celery
from celery.app import trace

_logger = logging.getLogger(trace.__name__)
_logging_each_task: WeakSet[Celery] = WeakSet()


def note_log_level(app: Celery) -> None:
    """Call before a pool starts."""
    if _logger.isEnabledFor(logging.INFO):
        _logging_each_task.add(app)


def build(task: Any) -> Callable[..., Any]:
    wanted = task.app in _logging_each_task or logging.getLogger().isEnabledFor(logging.INFO)
    level = _logger.level
    # The tracer reads the level once, here.
    _logger.setLevel(level if wanted else logging.WARNING)
    try:
        return trace.build_tracer(task.name, task, app=task.app)
    finally:
        _logger.setLevel(level)
