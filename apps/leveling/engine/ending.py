"""The one way out of the outbox."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import datetime
from functools import partial
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from leveling import clock
from leveling.domain import registry
from leveling.domain.states import Status
from leveling.limits import doorbell
from leveling.models import DeadLetter, OutboxEntry
from leveling.store import settling, turns
from leveling.telemetry import counters

PAGE = 1000


def end(
    ordering_keys: Mapping[UUID, str],
    ending: Status,
    *,
    epoch: UUID | None,
    results: Mapping[UUID, str] | None = None,
    note: str = "",
    taken_at: datetime | None = None,
) -> int:
    """End these operations and let their followers go. Call inside a transaction."""
    held = turns.hold(dict.fromkeys(filter(None, ordering_keys.values()), 0))
    ended = settling.close(
        list(ordering_keys),
        ending,
        epoch=epoch,
        results=results or {},
        note=note,
        taken_at=taken_at,
    )
    turns.advance(held)
    transaction.on_commit(partial(_count, ending, ended))
    if held:
        transaction.on_commit(doorbell.ring)
    return len(ended)


def end_selection(selection: QuerySet[OutboxEntry], ending: Status, note: str) -> int:
    """End whichever of these entries still match once locked, a page to a transaction."""
    total, rest = 0, selection
    while page := dict(rest.order_by("pk").values_list("pk", "ordering_key")[:PAGE]):
        with transaction.atomic():
            locked = lock(selection, page)
            total += end(locked, ending, epoch=None, note=note)
            DeadLetter.objects.filter(
                operation__in=list(locked), state=DeadLetter.State.WAITING
            ).update(state=DeadLetter.State.DISCARDED, resolved_at=clock.now())
        rest = selection.filter(pk__gt=max(page))
    return total


def lock(selection: QuerySet[OutboxEntry], ordering_keys: Mapping[UUID, str]) -> dict[UUID, str]:
    """Lock these entries, their keys first. Returns those that the selection still holds."""
    held = turns.hold(dict.fromkeys(filter(None, ordering_keys.values()), 0))
    still = selection.filter(pk__in=list(ordering_keys)).select_for_update(of=["self"])
    locked = dict(still.order_by("pk").values_list("pk", "ordering_key"))
    turns.advance(held.keys() - locked.values())
    return locked


def _count(ending: Status, ended: list[tuple[str, float]]) -> None:
    ages = defaultdict(list)
    for name, age in ended:
        ages[name].append(age)
    for name, seconds in ages.items():
        counters.add("endings", name, ending, amount=len(seconds))
        if ending == Status.SUCCEEDED and (command := registry.commands.get(name)):
            objective = command.objective.total_seconds()
            counters.add("late", name, amount=sum(age > objective for age in seconds))
            counters.observe("completion", name, seconds=seconds)
