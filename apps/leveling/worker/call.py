"""One call to a dependency, for one job or for a batch."""

import inspect
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from uuid import UUID, uuid4

from leveling.core import callables
from leveling.core.declaration import Declaration
from leveling.core.entry import Entry
from leveling.core.job import Job, Request
from leveling.core.outcomes import ABSENT, HandlerError, LeaseLost, Outcome, TimedOut
from leveling.dependencies.breaker import Health, Report, Signal, reports_of
from leveling.telemetry import spans

RENEW_LEASE_SECONDS = 2
CANCELLING_SECONDS = 1
"""For a cancelled coroutine to clean up."""


@dataclass(slots=True)
class Item:
    job: Job[Any]
    entry: Entry
    prepared: str | None = None
    result: Any = None
    error: BaseException | None = None


@dataclass(eq=False, slots=True)
class Call:
    """A run of the handler or, if `reconciling`, of the reconciler. It takes one permit."""

    command: Declaration[Any]
    items: list[Item]
    token: str

    error: BaseException | None = None
    """What it raised. That is then the error of each item too."""
    health: Health = field(default_factory=Health)

    start_by: float = 0
    started_at: float | None = None
    ended_at: float = 0
    alive_at: float = 0
    renewed_at: float = 0
    progress: float | None = None
    interruption: BaseException | None = None
    cancel: Callable[[], object] | None = None

    @property
    def reconciling(self) -> bool:
        return self.items[0].entry.in_doubt

    @property
    def function(self) -> Callable[[Any], Any]:
        if self.reconciling:
            return self.command.hooks.reconcile or (lambda jobs: None)
        return self.command.handler

    @property
    def awaited(self) -> bool:
        if self.reconciling:
            return inspect.iscoroutinefunction(self.function)
        return self.command.awaited

    @property
    def seconds(self) -> float:
        return 0 if self.started_at is None else self.ended_at - self.started_at

    @property
    def overdue(self) -> bool:
        silence = 0 if self.ended_at else time.monotonic() - self.alive_at
        return silence > self.command.silence_limit.total_seconds()

    @property
    def cancellable(self) -> bool:
        """Not a guarded call, which might go on in a thread that it has started."""
        cancelled = isinstance(self.interruption, TimedOut)
        return bool(self.cancel) and self.command.repeatable and not cancelled

    @property
    def wants_renewal(self) -> bool:
        """An overdue call keeps its lease too, since it may take effect until its process ends."""
        if self.command.heartbeat and self.alive_at > self.renewed_at:
            return True
        due = time.monotonic() - self.renewed_at > RENEW_LEASE_SECONDS
        return due and (self.command.repeatable or self.overdue)

    def freeze(self) -> dict[UUID, Request]:
        """Give the jobs of a new batch their places in its request."""
        if self.reconciling or not self.command.batched:
            return {}
        id, places = uuid4(), {}
        for place, item in enumerate(self.items):
            places[item.job.id] = request = Request(id, place, len(self.items))
            item.job = replace(item.job, request=request)
        return places

    def begin(self, start_by: float) -> None:
        self.start_by = start_by
        self.alive_at = self.renewed_at = time.monotonic()
        if self.command.heartbeat:
            self.items[0].job = replace(self.items[0].job, on_heartbeat=self._heartbeat)

    def make(self) -> None:
        with self._recording(), self._span() as span:
            span.result = self._share_out(callables.run_or_await(self.function, self._argument()))

    async def make_async(self) -> None:
        with self._recording(), self._span() as span:
            span.result = self._share_out(await callables.awaited(self.function, self._argument()))

    def time_out(self) -> None:
        if self.cancel and self.cancellable:
            self.interruption = TimedOut()
            self.alive_at += CANCELLING_SECONDS
            self.cancel()

    def reports(self) -> list[Report]:
        if self.started_at is None:
            return [Report(Signal.UNUSED)]
        items = self.items[:1] if self.error else self.items
        outcomes = [(item.entry, item.error) for item in items]
        reports = reports_of(outcomes, self.seconds, self.ended_at)
        if self.error and self._leaves_lasting_doubt():
            return [each._replace(lasting_doubt=True) for each in reports]
        return reports

    def _leaves_lasting_doubt(self) -> bool:
        hooks = self.command.hooks
        if self.reconciling or isinstance(self.error, Outcome) or not self.command.guarded:
            return False
        return not (hooks.can_rule_out() if hooks.can_rule_out else hooks.reconcile)

    def _heartbeat(self, progress: float | None) -> None:
        if self.interruption:
            raise self.interruption
        self.alive_at = time.monotonic()
        self.progress = self.progress if progress is None else progress

    def _span(self) -> spans.calling:
        if (now := time.monotonic()) > self.start_by:
            # The process stalled: its permit has lapsed, and another worker may have the work.
            raise LeaseLost
        self.started_at = now
        jobs = [item.job for item in self.items]
        return spans.calling(self.command, jobs, reconciling=self.reconciling)

    def _argument(self) -> Any:
        return [item.job for item in self.items] if self.command.batched else self.items[0].job

    @contextmanager
    def _recording(self) -> Iterator[None]:
        try:
            yield
        except BaseException as error:
            if isinstance(self.interruption, TimedOut):
                error = self.interruption.with_traceback(error.__traceback__)
            self.error = error
            for item in self.items:
                item.error = error
        self.ended_at = time.monotonic()

    def _share_out(self, returned: Any) -> Any:
        """Give each item its outcome."""
        if (
            not self.command.batched
            or returned is None
            or (self.reconciling and returned is ABSENT)
        ):
            for item in self.items:
                item.result = returned
        elif isinstance(returned, list | tuple) and len(returned) == len(self.items):
            for item, outcome in zip(self.items, returned, strict=True):
                if isinstance(outcome, type) and issubclass(outcome, BaseException):
                    outcome = outcome(outcome.__name__)
                if isinstance(outcome, BaseException):
                    item.error = outcome
                else:
                    item.result = outcome
        else:
            raise HandlerError("a batch must return None, or a list with one outcome for each job")
        return returned
