"""Go on with the next items of the same ordering keys, so that each needs no message of its own.

Only a key's head is ever claimed. Those behind it are merely read, and may join the transaction
that it shares. Nobody else can run them until that commits, and if one has been cancelled
meanwhile, the commit fails.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

from leveling.core.declaration import MESSAGE_SECONDS
from leveling.core.entry import Entry
from leveling.core.job import Job
from leveling.outbox import entries
from leveling.processes import presence
from leveling.telemetry import tracing
from leveling.worker import claims
from leveling.worker.batch import Batch, job_of

LEAST_READ_AHEAD, MOST_READ_AHEAD = 100, 400
"""Between these, a little more is read than the last transaction got through."""


def claim_next(done: Batch, claimed: int, seconds: float) -> Batch | None:
    """This stays within one message's size or its time, so other work still gets its turn."""
    command = done.command
    keys = [entry.ordering_key for entry in done.entries.values() if entry.ordering_key]
    room = len(keys) if seconds < MESSAGE_SECONDS else command.size - claimed
    chains = command.transactional and not command.workflow
    if not chains or not (keys and room > 0 and done.starting_time_left):
        return None
    epoch, worker = uuid4(), presence.worker_name()
    claim = partial(claims.claim_heads, command, epoch, keys[:room], worker=worker)
    heads, taken_at = done.retry_on_outage(claim)
    if taken_at is None:
        return None
    held = {entry.id: entry for entry in heads}
    growth = 2 if done.followers_done == len(done.followers) else 1.1
    return replace(
        done,
        epoch=epoch,
        entries=held,
        taken_at=taken_at,
        followers={},
        followers_done=0,
        followers_expected=int(done.followers_done * growth),
    )


def read_ahead(batch: Batch, heads: list[Job[Any]]) -> list[Job[Any]]:
    """The jobs behind these, in their order, up to the first that needs care of its own."""
    command = batch.command
    keys = [key for job in heads if (key := batch.entries[job.id].ordering_key)]
    # Debounced work can still be replaced, and a span is made only for what is claimed.
    if not 0 < len(keys) <= LEAST_READ_AHEAD // 2 or command.debounce or tracing.enabled():
        return []
    jobs, stopped = [], set()
    wanted = min(max(batch.followers_expected, LEAST_READ_AHEAD), MOST_READ_AHEAD)
    for entry in entries.behind_heads(keys, wanted // len(keys)):
        if entry.ordering_key not in stopped and (job := _ordinary_job(batch, entry)):
            jobs.append(job)
            batch.followers[job.id] = entry.ordering_key
        else:
            stopped.add(entry.ordering_key)
    return jobs


def _ordinary_job(batch: Batch, entry: Entry) -> Job[Any] | None:
    command = batch.command
    expired = entry.expires_at and entry.expires_at <= batch.taken_at
    if entry.command != command.name or entry.version > command.version:
        return None
    if expired or entry.stop_requested or entry.isolated:
        return None
    with suppress(Exception):
        return job_of(command, entry, batch.taken_at)
    return None
