"""Database effects: the handler runs in the transaction that completes its operations."""

import time
from collections import deque
from typing import Any

from leveling.domain.declaration import SETTLING_TIME
from leveling.domain.job import Job
from leveling.domain.outcomes import LeaseLost, Throttled, TimedOut, Unavailable
from leveling.domain.verdicts import isolate, judge
from leveling.engine.batch import Batch
from leveling.engine.time_limit import time_limit
from leveling.store.sql import as_json, atomic, is_outage
from leveling.telemetry import counters

Group = list[Job[Any]]


def transact(batch: Batch, jobs: Group) -> None:
    """Run the jobs together or one by one. A failing group is halved until the culprit is alone."""
    if not jobs:
        return
    groups = deque([jobs] if batch.command.batched else [[job] for job in jobs])
    while groups:
        groups.extendleft(reversed(_try(batch, groups.popleft())))
        if not batch.starting_time_left:
            break
    rest = [job for group in groups for job in group]
    if batch.command.batched:
        batch.postpone([isolate(batch.entries[job.id]) for job in rest])
    else:
        batch.hand_back(rest)


def _try(batch: Batch, group: Group) -> list[Group]:
    """Returns the parts of the group that are still to be tried."""
    entries = [batch.entries[job.id] for job in group]
    try:
        _commit(batch, group)
    except LeaseLost:
        batch.hand_back(group)
    except (Throttled, Unavailable) as error:
        batch.postpone([judge(batch.command, entry, error) for entry in entries])
    except (Exception, TimedOut) as error:
        if is_outage(error):
            batch.excuse([job.id for job in group], error)
        elif len(group) == 1:
            batch.fail(entries[0], error)
        elif isinstance(error, TimedOut):
            # Halving would wait out the limit again at every step.
            batch.postpone([isolate(entry) for entry in entries])
        else:
            return [group[: len(group) // 2], group[len(group) // 2 :]]
    return []


def _commit(batch: Batch, group: Group) -> None:
    command = batch.command
    started = time.monotonic()
    with atomic((command.time_limit + SETTLING_TIME).total_seconds()):
        with time_limit(command.time_limit):
            result = command.handler(group if command.batched else group[0])
        results = {} if result is None or command.batched else {group[0].id: as_json(result)}
        batch.complete([job.id for job in group], results)
    counters.observe("duration", command.name, seconds=[time.monotonic() - started])
