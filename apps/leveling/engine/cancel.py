"""Call work off, on request or because it is too old. Never work that may have had its effect."""

from typing import Any

from django.db.models import QuerySet

from leveling import clock
from leveling.domain.declaration import Declaration
from leveling.domain.states import PARKED, Status
from leveling.engine.ending import end_selection
from leveling.models import Operation, OutboxEntry
from leveling.models.outbox import BEGUN

TOO_OLD = "not started within its max_age"


def cancel(command: Declaration[Any], entries: QuerySet[OutboxEntry]) -> int:
    """Returns how many were cancelled. Long work that has begun is asked to stop."""
    if not command.cancellable:
        return 0
    entries = entries.filter(command=command.name)
    cancelled = end_selection(entries.exclude(BEGUN), Status.CANCELLED, "cancelled on request")
    if command.heartbeat:
        entries.update(stop_requested=True)
    return cancelled


def expire() -> int:
    overdue = OutboxEntry.objects.filter(expires_at__lte=clock.now())
    return end_selection(overdue.exclude(BEGUN).exclude(stage__in=PARKED), Status.EXPIRED, TOO_OLD)


def forget(operations: QuerySet[Operation], note: str) -> int:
    ids = list(operations.values_list("pk", flat=True))
    entries = OutboxEntry.objects.filter(pk__in=ids)
    end_selection(entries.filter(running=False), Status.CANCELLED, note)
    # Calls under way cannot be stopped, but they are not tried again, and end without their data.
    running = entries.update(stop_requested=True, prepared=None)
    Operation.objects.filter(pk__in=ids).update(payload="", secret=True)
    return running
