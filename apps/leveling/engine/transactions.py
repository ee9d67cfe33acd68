"""Database effects: the handler runs in the transaction that completes its operations."""

import time
from collections import deque
from typing import Any

from leveling.domain.declaration import SETTLING_TIME
from leveling.domain.job import Job
from leveling.domain.outcomes import LeaseLost, Skip, Throttled, TimedOut, Unavailable
from leveling.domain.verdicts import Verdict, isolate, judge
from leveling.engine.batch import Batch
from leveling.engine.time_limit import time_limit
from leveling.store.settling import storable
from leveling.store.sql import atomic, is_outage
from leveling.telemetry import counters

Group = list[Job[Any]]


def transact(batch: Batch, jobs: Group) -> None:
    """Run the jobs together or one by one. A failing group is halved until the culprit is alone."""
    if not jobs:
        return
    groups = deque([jobs] if batch.command.batched else [[job] for job in jobs])
    # Stored together at the end. If a crash comes first, that work merely runs again.
    verdicts: list[Verdict] = []
    while groups:
        groups.extendleft(reversed(_try(batch, groups.popleft(), verdicts)))
        if not batch.starting_time_left:
            break
    rest = [job for group in groups for job in group]
    if batch.command.batched:
        verdicts += [isolate(batch.entries[job.id]) for job in rest]
    else:
        batch.hand_back(rest)
    batch.postpone(verdicts)


def _try(batch: Batch, group: Group, verdicts: list[Verdict]) -> list[Group]:
    """Adds a verdict on each job that failed, and returns the parts that are still to be tried."""
    try:
        _commit(batch, group)
    except LeaseLost:
        batch.hand_back(group)
    except (Exception, TimedOut) as error:
        entries = [batch.entries[job.id] for job in group]
        if is_outage(error):
            batch.excuse([job.id for job in group], error)
        elif len(group) == 1 and isinstance(error, Skip):
            batch.fail(entries[0], error)
        elif len(group) == 1 or isinstance(error, Throttled | Unavailable):
            verdicts += [judge(batch.command, entry, error) for entry in entries]
        elif isinstance(error, TimedOut):
            # Halving would wait out the limit again at every step.
            verdicts += map(isolate, entries)
        else:
            return [group[: len(group) // 2], group[len(group) // 2 :]]
    return []


def _commit(batch: Batch, group: Group) -> None:
    command = batch.command
    started = time.monotonic()
    with atomic((command.time_limit + SETTLING_TIME).total_seconds()):
        with time_limit(command.time_limit):
            result = command.handler(group if command.batched else group[0])
        results = {} if result is None or command.batched else {group[0].id: storable(result)}
        batch.complete([job.id for job in group], results)
    counters.observe("duration", command.name, seconds=[time.monotonic() - started])
