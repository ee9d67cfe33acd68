"""The entries of one message, from their claim until each is settled."""

import time
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from typing import Any, TypeVar
from uuid import UUID

from pydantic_core import from_json

from leveling.core.causes import describe
from leveling.core.decision import Decision
from leveling.core.declaration import STARTING_TIME, Declaration
from leveling.core.entry import Entry
from leveling.core.job import Job
from leveling.core.outcomes import LeaseLost, Skip, Unavailable
from leveling.core.states import Status
from leveling.core.steps import Waiting
from leveling.db.sql import atomic, is_outage, retry_on_outage
from leveling.models import OutboxEntry
from leveling.outbox import ending, transitions
from leveling.processes import presence
from leveling.worker.failures import store_decisions
from leveling.worker.results import storable
from leveling.worker.retry import decide, retry_for_free

T = TypeVar("T")


def job_of(command: Declaration[Any], entry: Entry, now: datetime) -> Job[Any]:
    return Job(
        id=entry.id,
        command=entry.command,
        tenant=entry.tenant,
        key=entry.key,
        reference=entry.reference,
        payload=command.load(entry.payload, entry.version),
        version=entry.version,
        received_at=entry.received_at,
        due_at=entry.due_at,
        attempt=entry.attempts + 1,
        traceparent=entry.traceparent,
        tracestate=entry.tracestate,
        now=now,
        prepared=entry.prepared and from_json(entry.prepared),
        first_called_at=entry.first_called_at,
        asked=entry.asked,
    )


@dataclass
class Batch:
    command: Declaration[Any]
    epoch: UUID
    entries: dict[UUID, Entry]
    taken_at: datetime
    started: float = field(default_factory=time.monotonic)
    followers: dict[UUID, str] = field(default_factory=dict)
    """The ordering key of each entry that was read behind one of these, and is not claimed."""
    followers_done: int = 0
    followers_expected: int = 0
    last_was_quick: bool = False
    reads_ahead: bool = True

    def __post_init__(self) -> None:
        # What crashed beside this entry may be close behind it.
        self.reads_ahead &= not any(entry.isolated for entry in self.entries.values())
        if self.command.repeatable:
            # A restore or older code may have marked it in doubt, but it is safe to repeat.
            doubted = [entry for entry in self.entries.values() if entry.in_doubt]
            self.entries |= {entry.id: entry._replace(in_doubt=False) for entry in doubted}

    @property
    def starting_time_left(self) -> float:
        return max(0, self.started + STARTING_TIME.total_seconds() - time.monotonic())

    def retry_on_outage(self, write: Callable[[], T]) -> T:
        return retry_on_outage(write, self.command.lease)

    def complete(self, ids: Collection[UUID], results: Mapping[UUID, str]) -> None:
        """Call in the transaction of the effect, which is rolled back if the lease was lost."""
        behind = {id: self.followers[id] for id in ids if id in self.followers}
        keys = self._ordering_keys(id for id in ids if id not in behind) | behind
        if len(keys) != self._end(keys, Status.SUCCEEDED, results=results, followers=behind):
            raise LeaseLost

    def suspend_or_complete(self, runs: Mapping[UUID, Any]) -> None:
        """Like `complete`, for what a workflow's handler returns."""
        until = {id: each.until for id, each in runs.items() if isinstance(each, Waiting)}
        if until and transitions.suspend(self.epoch, until) != len(until):
            raise LeaseLost
        if results := {id: storable(each) for id, each in runs.items() if id not in until}:
            self.complete(results, results)

    def end_unstarted(self, ids: Iterable[UUID], status: Status, note: str) -> None:
        if keys := self._ordering_keys(ids):
            self.retry_on_outage(atomic()(partial(self._end, keys, status, note=note)))

    def fail(self, entry: Entry, error: BaseException, *, called: bool = False) -> None:
        """Settle one entry by the error that its handler or one of its hooks raised."""
        if isinstance(error, Skip) and not entry.in_doubt:
            self.end_unstarted([entry.id], Status.CANCELLED, describe(error, entry.payload).summary)
        elif self.command.repeatable and is_outage(error):
            self.retry_for_free([entry.id], error)
        else:
            self.store([decide(self.command, entry, error, called=called, now=self.taken_at)])

    def retry_for_free(self, ids: Iterable[UUID], error: BaseException) -> None:
        cause = describe(Unavailable(f"database: {type(error).__name__}"))
        self.store([retry_for_free(self.entries[id], cause) for id in ids])

    def store(self, decisions: Sequence[Decision]) -> None:
        if decisions:
            worker = presence.worker_name()
            self.retry_on_outage(
                partial(store_decisions, self.command, self.epoch, decisions, worker)
            )

    def hand_back(self, jobs: Iterable[Job[Any]]) -> None:
        if ids := [job.id for job in jobs]:
            self.retry_on_outage(partial(transitions.hand_back, self.epoch, ids))

    def _ordering_keys(self, ids: Iterable[UUID]) -> dict[UUID, str]:
        return {id: self.entries[id].ordering_key for id in ids}

    def _end(self, keys: dict[UUID, str], status: Status, **more: Any) -> int:
        if self.command.workflow and status != Status.SUCCEEDED:
            ending.lock(OutboxEntry.objects.filter(pk__in=list(keys)))
        return ending.end(keys, status, epoch=self.epoch, taken_at=self.taken_at, **more)
