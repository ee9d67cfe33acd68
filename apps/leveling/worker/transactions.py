"""Database effects: the handler runs in the transaction that completes its operations."""

import random
import time
from collections import deque
from collections.abc import Callable
from typing import Any
from uuid import UUID

from django.db import connection

from leveling.core import callables
from leveling.core.decision import Decision
from leveling.core.declaration import SETTLING_TIME
from leveling.core.job import Job
from leveling.core.outcomes import HandlerError, LeaseLost, Skip, Throttled, TimedOut, Unavailable
from leveling.db.sql import atomic, is_outage
from leveling.telemetry import counters, spans
from leveling.worker import followers, sharing
from leveling.worker.batch import Batch, job_of
from leveling.worker.results import storable
from leveling.worker.retry import decide, isolate
from leveling.worker.time_limit import time_limit

Group = list[Job[Any]]

CONVINCING_FAILURES = 5
"""Items of a batch that must report an outage, each alone, before the rest are not tried."""


class Transactions:
    """Runs jobs in groups. A failing group is split until the bad job is alone."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self.command = batch.command
        self.groups: deque[Group] = deque()
        # Stored together at the end. If a crash comes first, that work merely runs again.
        self.decisions: list[Decision] = []
        self.any_succeeded = False

    def run(self, jobs: Group) -> None:
        reads_ahead = self.batch.reads_ahead and self._should_share()
        following = followers.read_ahead(self.batch, jobs) if reads_ahead else []
        self.groups.extend([jobs + following] if jobs else [])
        while self.groups:
            group = self.groups.popleft()
            if self.command.batched or len(group) == 1:
                self._try(group)
            elif self._should_share():
                self._try_sharing(group)
            else:
                self._put_back(group[:1], group[1:])
                continue
            if not self.batch.starting_time_left:
                break
        if self.command.batched:
            self.decisions += [isolate(self.batch.entries[job.id]) for job in self._take_rest()]
        else:
            self.batch.hand_back(self._take_rest())
        self.batch.store(self.decisions)

    def _should_share(self) -> bool:
        may = not (self.command.batched or self.command.own_transaction)
        return may and self.batch.last_was_quick and sharing.is_advisable(self.command.name)

    def _try(self, group: Group) -> None:
        self.batch.last_was_quick = False
        try:
            self._commit(group)
            self.any_succeeded = True
        except LeaseLost:
            self.batch.hand_back(group)
        except (Exception, TimedOut) as error:
            if is_outage(error):
                self.batch.retry_for_free([job.id for job in group], error)
            elif len(group) == 1:
                self._fail(group[0], error)
            elif isinstance(error, TimedOut):
                # Halving would wait out the limit again at every step.
                self.decisions += [isolate(self.batch.entries[job.id]) for job in group]
            else:
                if isinstance(error, Throttled | Unavailable):
                    # Otherwise a few neighbours with the same fault would look like an outage.
                    random.shuffle(group)
                group = self._reloaded(group)
                self._put_back(group[: len(group) // 2], group[len(group) // 2 :])

    def _commit(self, group: Group) -> None:
        command, started = self.command, time.monotonic()
        with atomic((command.time_limit + SETTLING_TIME).total_seconds()):
            with time_limit(command.time_limit):
                result = self._handle_batch(group) if command.batched else self._handle(group[0])
            quick = time.monotonic() - started < sharing.QUICK_SECONDS
            if command.workflow:
                self.batch.suspend_or_complete(result)
            else:
                keep = result is not None and not command.batched
                results = {group[0].id: storable(result)} if keep else {}
                self.batch.complete([job.id for job in group], results)
        counters.observe("duration", command.name, seconds=[time.monotonic() - started])
        self.batch.last_was_quick = quick

    def _try_sharing(self, group: Group) -> None:
        shared = sharing.SharedTransaction(self.command.name)
        results: dict[UUID, Any] = {}
        running: Group = []
        try:
            with shared.open():
                with time_limit(self.command.time_limit), shared.watching():
                    for job in group:
                        running = [job]
                        result = self._handle(job)
                        more = shared.takes_another()
                        results[job.id], running = None if result is None else storable(result), []
                        if not more:
                            break
                self.batch.complete(results, {id: each for id, each in results.items() if each})
        except (Exception, TimedOut, LeaseLost, sharing.GaveUp):
            if not shared.committed:
                self._split(group[: len(results)], running, group[len(results) + len(running) :])
                return
        self.batch.followers_done += len(results.keys() & self.batch.followers)
        each = (time.monotonic() - shared.started) / len(results)
        counters.observe("duration", self.command.name, seconds=[each] * len(results))
        self._put_back(group[len(results) :])

    def _split(self, before: Group, running: Group, after: Group) -> None:
        """If no job was running, the commit failed, and any of them may be the cause."""
        suspects, innocent = map(self._reloaded, (running, before) if running else (before, []))
        self.batch.reads_ahead = False
        if self.batch.starting_time_left:
            self._put_back(innocent, *([job] for job in suspects), after)
            return
        # Otherwise the next message would wait for the same slow job.
        alone = suspects or innocent
        self.decisions += [isolate(self.batch.entries[job.id]) for job in alone]
        self._put_back([job for job in innocent if job not in alone], after)

    def _reloaded(self, group: Group) -> Group:
        """A rollback does not undo what a handler has changed in its payload."""
        jobs = []
        for job in self._claimed(group):
            try:
                jobs.append(job_of(self.command, self.batch.entries[job.id], self.batch.taken_at))
            except Exception:
                self.batch.hand_back([job])
        return jobs

    def _handle_batch(self, jobs: Group) -> Any:
        return run_in_transaction(self.command.handler, list(jobs))

    def _handle(self, job: Job[Any]) -> Any:
        with spans.serving(job):
            return run_in_transaction(self.command.handler, job)

    def _fail(self, job: Job[Any], error: BaseException) -> None:
        if isinstance(error, Skip):
            self.batch.fail(self.batch.entries[job.id], error)
            return
        failed = [job]
        convinced = not self.any_succeeded and len(self.decisions) + 1 >= CONVINCING_FAILURES
        if self.command.batched and convinced and isinstance(error, Throttled | Unavailable):
            failed += self._take_rest()
        entries, now = self.batch.entries, self.batch.taken_at
        self.decisions += [decide(self.command, entries[j.id], error, now=now) for j in failed]

    def _put_back(self, *groups: Group) -> None:
        self.groups.extendleft(filter(None, map(self._claimed, reversed(groups))))

    def _claimed(self, group: Group) -> Group:
        behind = self.batch.followers
        return [job for job in group if job.id not in behind] if behind else group

    def _take_rest(self) -> Group:
        rest = [job for group in self.groups for job in group]
        self.groups.clear()
        return rest


def run_in_transaction(function: Callable[..., Any], *arguments: Any) -> Any:
    """A connection that the function itself has closed would otherwise look like an outage."""
    try:
        result = callables.run(function, *arguments)
    except Exception as error:
        _check_connection(error)
        raise
    _check_connection()
    return result


def _check_connection(error: Exception | None = None) -> None:
    if connection.closed_in_transaction:
        raise HandlerError("it closed the database connection inside its transaction") from error
