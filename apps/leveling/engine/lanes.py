"""One call to a dependency, made in a thread so that a process can have several under way."""

import os
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from django.db import close_old_connections

from leveling.domain.declaration import Declaration
from leveling.domain.job import Job
from leveling.domain.outcomes import LeaseLost, Reject, Retry, Skip, Throttled, Unavailable
from leveling.domain.windows import LANES
from leveling.limits.permits import Permits, Signal
from leveling.telemetry import counters, spans


@cache
def _lanes() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(LANES, thread_name_prefix="lane")


os.register_at_fork(after_in_child=_lanes.cache_clear)


def close_lanes() -> None:
    """Let the threads end, and with them the connections that handlers opened."""
    _lanes().shutdown()
    _lanes.cache_clear()


@dataclass(eq=False)
class Call:
    """A run of the handler or, if `asking`, of the reconciler."""

    command: Declaration[Any]
    job: Job[Any]
    token: str
    asking: bool
    prepared: str | None = None

    result: Any = None
    error: BaseException | None = None
    breaker_open: bool = False

    alive_at: float = field(default_factory=time.monotonic)
    renewed_at: float = field(default_factory=time.monotonic)
    progress: float | None = None
    interruption: BaseException | None = None

    @property
    def overdue(self) -> bool:
        return time.monotonic() - self.alive_at > self.command.patience.total_seconds()

    def start(self, permits: Permits, start_by: float) -> Future[None]:
        self.alive_at = time.monotonic()
        if self.command.heartbeat:
            self.job = replace(self.job, on_heartbeat=self._heartbeat)
        return _lanes().submit(self._make, permits, start_by)

    def _heartbeat(self, progress: float | None) -> None:
        if self.interruption:
            raise self.interruption
        self.alive_at = time.monotonic()
        self.progress = self.progress if progress is None else progress

    def _make(self, permits: Permits, start_by: float) -> None:
        started = time.monotonic()
        if started > start_by:
            # The process stalled: its permit has lapsed, and another worker may have the work.
            self.error = LeaseLost()
            permits.release(self.token, Signal.UNUSED)
            return
        reconcile = self.command.hooks.reconcile or (lambda job: None)
        function = reconcile if self.asking else self.command.handler
        try:
            self.result = spans.call(
                permits.dependency.name, function, self.job, asking=self.asking
            )
        except BaseException as error:
            self.error = error
        seconds = time.monotonic() - started
        self.breaker_open = self._release(permits, seconds)
        counters.observe("duration", self.command.name, seconds=[seconds])
        close_old_connections()

    def _release(self, permits: Permits, seconds: float) -> bool:
        match self.error:
            case None if not self.asking:
                return permits.release(self.token, Signal.SUCCEEDED, seconds)
            case None | Reject() | Skip() | LeaseLost():
                return permits.release(self.token, Signal.ANSWERED)
            case Retry() if self.asking:
                return permits.release(self.token, Signal.ANSWERED)
            case Throttled(after=after):
                return permits.release(self.token, Signal.THROTTLED, after.total_seconds())
            case Unavailable():
                return permits.release(self.token, Signal.FAILED)
            case _:
                # One item that fails again and again says nothing about the dependency.
                return permits.release(self.token, Signal.FAILED, witness=self.job.id.hex)
