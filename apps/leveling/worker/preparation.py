"""From jobs to calls: run `prepare` for each, and put those of a batch command together."""

import time
from collections import defaultdict, deque
from collections.abc import Hashable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import partial
from itertools import islice
from typing import Any
from uuid import UUID

from pydantic_core import from_json

from leveling.core import callables
from leveling.core.decision import Decision
from leveling.core.entry import Entry
from leveling.core.job import Job, Request
from leveling.core.outcomes import HandlerError, Skip, TimedOut
from leveling.core.states import Stage
from leveling.db.sql import as_json, is_outage
from leveling.processes import presence
from leveling.worker import claims
from leveling.worker.batch import Batch
from leveling.worker.call import Call, Item
from leveling.worker.time_limit import time_limit

LARGEST_REQUEST = 4 * 1024 * 1024
"""Of payloads and prepared values together. One job may be larger."""

FILLING_SECONDS = 1
"""A slow `prepare` makes batches smaller, so that they leave within their starting time."""

REUNION_DELAY = timedelta(seconds=1)

MOST_PRELOADED, SHARED_PRELOAD = 100, timedelta(seconds=1)
_NOT_LOADED = object()


def reunite(batch: Batch) -> None:
    """Take the other jobs of each request in doubt, since only the whole of it can be repeated."""
    if not (batch.command.batched and batch.command.guarded):
        return
    requests = defaultdict(list)
    for entry in batch.entries.values():
        if entry.in_doubt and entry.request_id:
            requests[entry.request_id].append(entry)
    for request, held in requests.items():
        claim = partial(
            claims.claim_request, batch.command, batch.epoch, request, worker=presence.worker_name()
        )
        whole, _ = batch.retry_on_outage(claim)
        for entry in held:
            del batch.entries[entry.id]
        batch.entries.update((entry.id, entry) for entry in whole)
        if not whole:
            batch.store([Decision(entry, Stage.SCHEDULED, REUNION_DELAY) for entry in held])


@dataclass
class _Filling:
    items: list[Item] = field(default_factory=list)
    characters: int = 0


class Preparation:
    def __init__(self, batch: Batch, jobs: list[Job[Any]]) -> None:
        self.batch = batch
        self.command = batch.command
        self.ready: dict[str, Call] = {}
        """The calls that wait for a permit, by token, the oldest first."""
        self._size = self.command.call_size
        self._epoch = batch.epoch.hex
        self._filling: dict[Hashable, _Filling] = {}
        self._waiting: deque[Job[Any]] = deque()
        self._preloaded: dict[UUID, Any] = {}
        self._in_doubt: dict[UUID, list[Job[Any]]] = {}
        for job in jobs:
            if (entry := batch.entries[job.id]).in_doubt:
                request = entry.request_id if self.command.batched else None
                self._in_doubt.setdefault(request or job.id, []).append(job)
            else:
                self._waiting.append(job)

    @property
    def unprepared(self) -> bool:
        return bool(self._waiting or self._in_doubt or self._filling)

    def advance(self, calls: int, seconds: float) -> bool:
        """Prepare until this many calls are ready. Returns False if the time ran out first."""
        until = time.monotonic() + seconds
        while len(self.ready) < calls and self.unprepared:
            if time.monotonic() > until:
                return False
            self._next_call(calls - len(self.ready))
        return True

    def give_up(self) -> list[Job[Any]]:
        """Returns the jobs that have not started."""
        groups: list[Call | _Filling] = [*self.ready.values(), *self._filling.values()]
        jobs = [*self._waiting, *(item.job for group in groups for item in group.items)]
        jobs += [job for request in self._in_doubt.values() for job in request]
        for each in (self.ready, self._filling, self._waiting, self._in_doubt):
            each.clear()
        return jobs

    def _next_call(self, wanted: int) -> None:
        if self._in_doubt:
            return self._add(self._prepare(self._in_doubt.pop(next(iter(self._in_doubt)))))
        if self._size == 1:
            return self._add(self._prepare_oldest(wanted))
        before, until = len(self.ready), time.monotonic() + FILLING_SECONDS
        while self._waiting and len(self.ready) == before and time.monotonic() < until:
            for item in self._prepare_oldest(self._size):
                self._fill(item)
        if self._filling and len(self.ready) == before:
            self._close(next(iter(self._filling)))
        return None

    def _fill(self, item: Item) -> None:
        entry, hook = item.entry, self.command.hooks.batch_key
        kind = hook(item.job) if hook else ""
        if entry.isolated or kind is None:
            return self._add([item])
        per_tenant = self.command.dependency and self.command.dependency.per_tenant
        most = min(self._size, entry.batch_limit or self._size)
        key = kind, most, per_tenant and entry.tenant
        characters = len(entry.payload) + len(item.prepared or "")
        if key in self._filling and self._filling[key].characters + characters > LARGEST_REQUEST:
            self._close(key)
        filling = self._filling.setdefault(key, _Filling())
        filling.items.append(item)
        filling.characters += characters
        return self._close(key) if len(filling.items) == most else None

    def _close(self, key: Hashable) -> None:
        self._add(self._filling.pop(key).items)

    def _add(self, items: list[Item]) -> None:
        if items:
            token = f"{self._epoch}:{items[0].job.id.hex}"
            self.ready[token] = Call(self.command, items, token)

    def _prepare_oldest(self, wanted: int) -> list[Item]:
        """Only the jobs that are wanted now are preloaded with it, so that their data is fresh."""
        if self.command.hooks.preload and self._waiting[0].id not in self._preloaded:
            jobs = list(islice(self._waiting, min(wanted, MOST_PRELOADED)))
            self._preloaded = dict.fromkeys((job.id for job in jobs), _NOT_LOADED)
            # If this fails, each job is loaded alone, and only there does an error count.
            with suppress(Exception, TimedOut), time_limit(SHARED_PRELOAD):
                self._preloaded |= self._preload(jobs) if len(jobs) > 1 else {}
        return self._prepare([self._waiting.popleft()])

    def _preload(self, jobs: list[Job[Any]]) -> dict[UUID, Any]:
        assert self.command.hooks.preload
        values = callables.run(self.command.hooks.preload, jobs)
        if not (isinstance(values, list | tuple) and len(values) == len(jobs)):
            raise HandlerError("`preload` must return a list with one value for each job")
        return {job.id: value for job, value in zip(jobs, values, strict=True)}

    def _with_preloaded(self, job: Job[Any]) -> Job[Any]:
        if not self.command.hooks.preload:
            return job
        value = self._preloaded.pop(job.id, _NOT_LOADED)
        return replace(
            job, preloaded=self._preload([job])[job.id] if value is _NOT_LOADED else value
        )

    def _prepare(self, jobs: list[Job[Any]]) -> list[Item]:
        """One new job, or the jobs of one request in doubt. Returns all of them or none."""
        entries = self.batch.entries
        items = [Item(job, entries[job.id], entries[job.id].prepared) for job in jobs]
        if self.command.batched and items[0].entry.in_doubt:
            items.sort(key=lambda item: item.entry.request_place or 0)
            for item in items:
                item.job = replace(item.job, request=_request_of(item.entry))
        if (hook := self.command.hooks.prepare) is None:
            return items
        for item in items:
            try:
                with time_limit(self.command.silence_limit):
                    fresh = as_json(callables.run_or_await(hook, self._with_preloaded(item.job)))
                # A call in doubt keeps its first prepared value. Skip only sets `withdrawn`.
                if not item.entry.in_doubt:
                    item.prepared, item.job = fresh, replace(item.job, prepared=from_json(fresh))
            except (Exception, TimedOut) as error:
                if is_outage(error):
                    self.batch.retry_for_free([job.id for job in jobs], error)
                    return []
                if not item.entry.in_doubt:
                    self.batch.fail(item.entry, error)
                    return []
                item.job = replace(item.job, withdrawn=isinstance(error, Skip))
        return items


def _request_of(entry: Entry) -> Request | None:
    if entry.request_size is None:
        return None
    return Request(entry.request_id or entry.id, entry.request_place or 0, entry.request_size)
