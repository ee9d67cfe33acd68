"""What the database knows of calls before they end: that they are being made, and their leases."""

import time
from collections.abc import Collection
from functools import partial
from uuid import UUID

from leveling.core.outcomes import LeaseLost, Skip
from leveling.dependencies.breaker import Report, Signal
from leveling.dependencies.permits import Permits
from leveling.outbox.cancel import ON_REQUEST
from leveling.worker import claims
from leveling.worker.batch import Batch
from leveling.worker.call import Call


def mark(batch: Batch, permits: Permits, calls: list[Call]) -> list[Call]:
    """Returns the calls that may be made, without the jobs that were taken away meanwhile."""
    unmarked = calls
    while unmarked:
        marked = _record_calling(batch, permits, unmarked)
        shrunk = [c for c in unmarked if not all(item.job.id in marked for item in c.items)]
        for call in shrunk:
            call.items = [item for item in call.items if item.job.id in marked]
        # What is stored of a request must be exactly what is sent.
        unmarked = [call for call in shrunk if call.items]
    if unused := [(call.token, Report(Signal.UNUSED)) for call in calls if not call.items]:
        permits.release_all(unused)
    return [call for call in calls if call.items]


def renew_leases(batch: Batch, under_way: Collection[Call]) -> None:
    """Long work also learns here that it must stop."""
    if not (calls := [call for call in under_way if call.wants_renewal]):
        return
    for call in calls:
        call.renewed_at = time.monotonic()
    progress = {item.job.id: call.progress for call in calls for item in call.items}
    renew = partial(claims.renew_all, batch.epoch, progress, batch.command.lease)
    stop = batch.retry_on_outage(renew)
    for call in calls if batch.command.heartbeat else ():
        if (id := call.items[0].job.id) not in stop:
            call.interruption = LeaseLost()
        elif stop[id]:
            call.interruption = Skip(ON_REQUEST)


def _record_calling(batch: Batch, permits: Permits, calls: list[Call]) -> set[UUID]:
    prepared = {item.job.id: item.prepared for call in calls for item in call.items}
    requests = {id: request for call in calls for id, request in call.freeze().items()}
    if batch.command.repeatable:
        return set(prepared)
    record = partial(claims.mark_calling, batch.epoch, prepared, batch.command.lease)
    marked = batch.retry_on_outage(partial(record, permits.dependency.name, permits.seen, requests))
    permits.watermark = max(marked.values(), default=permits.watermark)
    return set(marked)
