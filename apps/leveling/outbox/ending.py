"""Ending operations, which is the only way that an entry leaves the outbox."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from datetime import datetime
from functools import partial
from itertools import islice
from uuid import UUID

from django.db import transaction
from django.db.models import QuerySet

from leveling.core import registry
from leveling.core.states import Status
from leveling.db import clock
from leveling.db.row_locks import giving_way
from leveling.db.sql import atomic
from leveling.models import DeadLetter, Operation, OutboxEntry, Step
from leveling.models.outbox import BEGUN
from leveling.outbox import ordering, settling, transitions, wakeup
from leveling.telemetry import counters, task_report

PAGE = 1000
RUN_ENDED = "its run was ended"


def end(
    ordering_keys: Mapping[UUID, str],
    ending: Status,
    *,
    epoch: UUID | None,
    results: Mapping[UUID, str] | None = None,
    note: str = "",
    taken_at: datetime | None = None,
    followers: Collection[UUID] = (),
) -> int:
    """End these operations, and unblock the work behind them. Call inside a transaction."""
    held = ordering.lock(dict.fromkeys(filter(None, ordering_keys.values()), 0))
    ended = transitions.end(
        list(ordering_keys),
        ending,
        epoch=epoch,
        results=results or {},
        note=note,
        taken_at=taken_at,
        followers=followers,
    )
    ordering.advance(held)
    steps = [each.watched_step for each in ended if each.watched_step]
    woken = steps and transitions.pass_watch_or_wake(steps)
    if runs := [each.id for each in ended if _is_workflow(each.command)]:
        _close_runs(runs, ending)
    settling.report(((each.id, each.command, each.tenant) for each in ended), ending)
    transaction.on_commit(partial(_count, ending, ended))
    if held or woken:
        transaction.on_commit(wakeup.wake_relay)
    return len(ended)


def end_among(
    ids: Iterable[UUID], eligible: QuerySet[OutboxEntry], ending: Status, note: str
) -> int:
    """End those of these operations that are eligible once locked, a page to a transaction."""
    total, rest = 0, iter(sorted(ids))
    while page := list(islice(rest, PAGE)):
        with atomic():
            if locked := lock(eligible.filter(pk__in=page)):
                total += end(locked, ending, epoch=None, note=note)
                DeadLetter.objects.filter(
                    operation__in=list(locked), state=DeadLetter.State.WAITING
                ).update(state=DeadLetter.State.DISCARDED, resolved_at=clock.now())
    return total


def lock(entries: QuerySet[OutboxEntry]) -> dict[UUID, str]:
    """Lock entries, after their ordering keys. Returns the key of each that still matches.

    A run is locked with the steps that would end with it. A step that is ending holds its own
    lock and waits for its run's, to wake it. So this gives way to such a step.
    """
    if _runs_among(entries).exists():
        return giving_way(partial(_lock_with_steps, entries))
    return _lock(entries)


def _lock_with_steps(entries: QuerySet[OutboxEntry]) -> dict[UUID, str]:
    locked = _lock(entries)
    if runs := list(_runs_among(entries).values_list("pk", flat=True)):
        _lock_with_steps(_cancellable_steps(runs).exclude(BEGUN))
    return locked


def _lock(entries: QuerySet[OutboxEntry]) -> dict[UUID, str]:
    keys = entries.exclude(ordering_key="").values_list("ordering_key", flat=True)
    held = ordering.lock(dict.fromkeys(keys, 0))
    locked = dict(entries.select_for_update().order_by("pk").values_list("pk", "ordering_key"))
    ordering.advance(held.keys() - locked.values())
    return locked


def _close_runs(runs: list[UUID], ending: Status) -> None:
    if any(command.workflow and command.secret for command in registry.commands.values()):
        secret = Operation.objects.filter(pk__in=runs, secret=True).values("pk")
        Step.objects.filter(run_id__in=secret).update(data=None)
    if ending == Status.SUCCEEDED:
        return
    left = _cancellable_steps(runs)
    end_among(left.values_list("pk", flat=True), left.exclude(BEGUN), Status.CANCELLED, RUN_ENDED)
    # One that is locked may be ending, and waiting for its run's lock to wake it.
    begun = left.select_for_update(skip_locked=True).values_list("pk", flat=True)
    OutboxEntry.objects.filter(pk__in=list(begun)).update(stop_requested=True)


def _cancellable_steps(runs: list[UUID]) -> QuerySet[OutboxEntry]:
    cancellable = [name for name, command in registry.commands.items() if command.cancellable]
    steps = list(Step.objects.filter(run_id__in=runs).values_list("pk", flat=True))
    return OutboxEntry.objects.filter(step_id__in=steps, command__in=cancellable)


def _runs_among(entries: QuerySet[OutboxEntry]) -> QuerySet[OutboxEntry]:
    return entries.filter(command__in=list(filter(_is_workflow, registry.commands)))


def _is_workflow(name: str) -> bool:
    return name in registry.commands and registry.commands[name].workflow


def _count(ending: Status, ended: list[transitions.Ended]) -> None:
    task_report.note((each.id for each in ended), ending)
    ages = defaultdict(list)
    for each in ended:
        ages[each.command].append(each.age)
    for name, seconds in ages.items():
        counters.add("endings", name, ending, amount=len(seconds))
        command = registry.commands.get(name)
        # A run may wait for days on purpose. Its steps have objectives of their own.
        if ending == Status.SUCCEEDED and command and not command.workflow:
            objective = command.objective.total_seconds()
            counters.add("late", name, amount=sum(age > objective for age in seconds))
            counters.observe("completion", name, seconds=seconds)
