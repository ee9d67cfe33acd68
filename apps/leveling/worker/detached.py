"""Slow calls that go on after their Celery task has returned, so that they hold no process."""

import logging
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn, Protocol

from django.db import connection

from leveling.core.causes import trace
from leveling.dependencies.permits import RENEW_SECONDS
from leveling.outbox import wakeup
from leveling.telemetry import counters, task_report
from leveling.worker.batch import Batch

logger = logging.getLogger(__name__)

GATHERING_SECONDS = 0.002


class SlowCalls(Protocol):
    """What is left of one message."""

    batch: Batch

    @property
    def under_way(self) -> object: ...
    @property
    def stuck(self) -> bool: ...
    def attend(self) -> None: ...
    def close(self) -> None: ...


def end_process(command: str) -> NoReturn:
    logger.error("A call of %s outlasted its time limit: ending this process", command)
    counters.flush()
    os._exit(1)


class Detached:
    """One thread attends to all such calls of a process."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self.enabled = False
        self.ending = ""
        """The command of a stuck call, for which the process ends once that harms no other."""
        self.awake = threading.Event()
        self._messages: list[SlowCalls] = []
        self._in_task = threading.Lock()
        self._thread: threading.Thread | None = None

    def __bool__(self) -> bool:
        return bool(self._messages)

    @contextmanager
    def allowed(self) -> Iterator[None]:
        """Around a Celery task. Anywhere else, a message is over only when its calls are."""
        with self._in_task:
            self.enabled = True
            try:
                yield
            finally:
                self.enabled = False
                self._end_if_only_stuck()

    def adopt(self, calls: SlowCalls) -> None:
        self._messages.append(calls)
        if self._thread is None:
            self._thread = threading.Thread(target=self._serve, name="detached", daemon=True)
            self._thread.start()
        self.awake.set()

    def wait(self) -> None:
        """Until every call has ended and is stored. If one is stuck, the process ends here."""
        while self._messages:
            self._end_if_only_stuck()
            time.sleep(GATHERING_SECONDS)

    def _serve(self) -> None:
        while True:
            self.awake.wait(RENEW_SECONDS if self._messages else None)
            time.sleep(GATHERING_SECONDS)
            self.awake.clear()
            if messages := list(self._messages):
                with _hooks_limited(messages):
                    for calls in messages:
                        self._attend(calls)
            self.ending = next((c.batch.command.name for c in messages if c.stuck), "")
            if self.ending and self._in_task.acquire(blocking=False):
                self._end_if_only_stuck()
                self._in_task.release()

    def _attend(self, calls: SlowCalls) -> None:
        try:
            with task_report.continuing(calls.batch.epoch) as report:
                calls.attend()
            if report.outcomes:
                wakeup.wake_relay()
        except Exception as error:
            # What could not be stored is recovered when its lease ends.
            name = calls.batch.command.name
            logger.error("A call of %s could not be stored:\n%s", name, trace(error))
            connection.close()
        if not calls.under_way:
            calls.close()
            self._messages.remove(calls)

    def _end_if_only_stuck(self) -> None:
        if (messages := list(self._messages)) and all(calls.stuck for calls in messages):
            end_process(messages[0].batch.command.name)


@contextmanager
def _hooks_limited(messages: list[SlowCalls]) -> Iterator[None]:
    """Outside the main thread, nothing can interrupt an `on_success` that hangs."""
    commands = [each.batch.command for each in messages if each.batch.command.hooks.on_success]
    if not commands:
        yield
        return
    slowest = max(commands, key=lambda command: command.silence_limit)
    # Time for PostgreSQL to end a wait for a lock, and then for the failure to be stored.
    seconds = (slowest.silence_limit + slowest.lease).total_seconds()
    timer = threading.Timer(seconds, end_process, [slowest.name])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()


detached = Detached()
