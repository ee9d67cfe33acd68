"""Repeatable work that is neither long nor async, and has no dependency or is single-threaded.

It runs one job at a time in the process's main thread, as a Celery task does. So it need not be
thread-safe, and its time limit can interrupt it.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from datetime import timedelta
from typing import Any, TypeVar

from django.db import close_old_connections, connection

from leveling.core.callables import run_or_await
from leveling.core.job import Job
from leveling.core.outcomes import TimedOut
from leveling.dependencies.breaker import Report, Signal
from leveling.dependencies.permits import RENEW_SECONDS, Permits
from leveling.processes.daemon import logging_errors
from leveling.telemetry import counters, spans
from leveling.worker import claims
from leveling.worker.batch import Batch
from leveling.worker.call import RENEW_LEASE_SECONDS
from leveling.worker.call_results import Applied, complete, complete_applied
from leveling.worker.runners import threads
from leveling.worker.time_limit import time_limit

T = TypeVar("T")

STORE_SECONDS = 0.25
"""Results are stored together this often. A job that takes longer gives up those behind it."""


class Repeatables:
    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.command = batch.command
        self.waiting: deque[Job[Any]] = deque()
        self.done: deque[Applied] = deque()
        self.durations: list[float] = []
        self.running: Job[Any] | None = None
        self.time_limit = time_limit(self.command.time_limit)

    def run(self, jobs: list[Job[Any]]) -> None:
        self.waiting.extend(complete_applied(self.batch, jobs))
        # In a test's transaction, another thread would see none of this work.
        storing = nullcontext() if connection.in_atomic_block else self._storing_meanwhile()
        with storing, time_limit(timedelta()):
            for job in _take(self.waiting):
                self._run(job)
                if not self.batch.starting_time_left:
                    break
        complete(self.batch, list(self.done))
        counters.observe("duration", self.command.name, seconds=self.durations)
        self.batch.hand_back(self.waiting)

    def _run(self, job: Job[Any]) -> None:
        self.running, started = job, time.monotonic()
        try:
            with self.time_limit, self._serving(job):
                result = run_or_await(self.command.handler, job)
            self.done.append((job, result))
        # In a process that others share, `sys.exit` must end only this job.
        except (Exception, TimedOut, SystemExit) as error:
            if not connection.in_atomic_block:
                close_old_connections()
            self.batch.fail(self.batch.entries[job.id], error)
        finally:
            self.running = None
            self.durations.append(time.monotonic() - started)

    def _serving(self, job: Job[Any]) -> AbstractContextManager[Any]:
        return spans.serving(job)

    @contextmanager
    def _storing_meanwhile(self) -> Iterator[None]:
        over = threading.Event()
        storing = threads().submit(self._store_until, over)
        try:
            yield
        finally:
            over.set()
            storing.result()

    def _store_until(self, over: threading.Event) -> None:
        renewed_at, before = time.monotonic(), self.running
        while not over.wait(STORE_SECONDS):
            job = self.running
            with logging_errors(f"store the progress of {self.command.name}"):
                complete(self.batch, list(_take(self.done)))
                if job and job is before:
                    self.batch.hand_back(_take(self.waiting))
                if job and time.monotonic() - renewed_at > RENEW_LEASE_SECONDS:
                    claims.renew(self.batch.epoch, job.id, self.command.lease, None)
                    renewed_at = time.monotonic()
            before = job


class LimitedRepeatables(Repeatables):
    """Each job waits for a permit. How it ends says nothing to the circuit breaker."""

    def __init__(self, batch: Batch, permits: Permits) -> None:
        super().__init__(batch)
        self.permits = permits

    def _run(self, job: Job[Any]) -> None:
        token = f"{self.batch.epoch.hex}:{job.id.hex}"
        if not self._wait_for_permit(token, job):
            self.batch.hand_back([job])
            return
        started = time.monotonic()
        try:
            with self.permits.renewing(lambda: [token]):
                super()._run(job)
        finally:
            self.permits.release(token, Report(Signal.SUCCEEDED, time.monotonic() - started))

    def _serving(self, job: Job[Any]) -> AbstractContextManager[Any]:
        return spans.calling(self.command, [job], reconciling=False)

    def _wait_for_permit(self, token: str, job: Job[Any]) -> bool:
        while time_left := self.batch.starting_time_left:
            offered = [(token, self.batch.entries[job.id])]
            granted, pause, _ = self.permits.grant(offered, 1, may_probe=True)
            if granted:
                return True
            time.sleep(min(pause or RENEW_SECONDS, time_left))
        return False


def _take(items: deque[T]) -> Iterator[T]:
    """Safe while another thread takes from them too."""
    with suppress(IndexError):
        while True:
            yield items.popleft()
