"""Queue chosen dead letters again, up to a limit and at a rate."""

from collections import Counter
from dataclasses import dataclass, fields
from datetime import datetime
from uuid import UUID

from django.db import transaction
from django.db.models import Count, QuerySet

from leveling.core import registry
from leveling.db import audit, clock
from leveling.db.audit import NotDone
from leveling.db.sql import atomic, run
from leveling.deadletters import replay_pacing, replay_progress
from leveling.dependencies import controls, permits
from leveling.models import DeadLetter, Replay
from leveling.outbox import wakeup

MAX_FAILURES = 5
MOST_PER_SECOND = 100_000


@dataclass(frozen=True)
class Filter:
    command: str | None = None
    tenant: str | None = None
    cause: str | None = None
    since: datetime | None = None
    until: datetime | None = None
    operations: list[UUID] | None = None

    def letters(self) -> QuerySet[DeadLetter]:
        lookups = {
            "command": self.command,
            "tenant": self.tenant,
            "cause__icontains": self.cause,
            "died_at__gte": self.since,
            "died_at__lt": self.until,
            "operation__in": self.operations,
        }
        return DeadLetter.objects.filter(**{k: v for k, v in lookups.items() if v is not None})

    def __str__(self) -> str:
        given = {each.name: getattr(self, each.name) for each in fields(self)}
        if self.operations:
            given["operations"] = " ".join(map(str, self.operations))
        return ", ".join(f"{k} {v}" for k, v in given.items() if v is not None) or "all"


@dataclass(frozen=True)
class Preview:
    matching: int
    chosen: Counter[tuple[str, str]]
    """How many would be replayed, by command and cause."""
    obstacle: str


def preview(letters: QuerySet[DeadLetter], limit: int) -> Preview:
    cohort = _replayable(letters)
    first = DeadLetter.objects.filter(pk__in=cohort.values("pk")[: max(limit, 0)])
    groups = first.values_list("command", "cause").annotate(Count("pk"))
    chosen = Counter({(command, cause): count for command, cause, count in groups})
    return Preview(cohort.count(), chosen, _obstacle({command for command, _ in chosen}))


@atomic()
def start(
    letters: QuerySet[DeadLetter],
    *,
    limit: int,
    rate: float,
    by: str,
    reason: str,
    description: str,
    max_failures: int = MAX_FAILURES,
) -> Replay:
    """Reserve the oldest of these letters. The relay releases them, so a restart loses nothing."""
    if limit < 1 or max_failures < 1:
        raise NotDone("The limit and the number of failures allowed must be at least 1.")
    if not 0.001 <= rate <= MOST_PER_SECOND:
        raise NotDone(f"The rate must be from 0.001 to {MOST_PER_SECOND:,} a second.")
    lock_letters()
    now = clock.read()
    replay = Replay.objects.create(
        by=by,
        reason=reason,
        description=description,
        rate=rate,
        max_failures=max_failures,
        started_at=now,
        next_at=now,
    )
    free = _replayable(letters).select_for_update(skip_locked=True, of=["self"])
    chosen = list(free.values_list("pk", "command", "operation")[:limit])
    if not chosen:
        raise NotDone("No dead letter matches, or another replay already has them.")
    if obstacle := _obstacle({command for _, command, _ in chosen}):
        raise NotDone(obstacle)
    pks, _, operations = zip(*chosen, strict=True)
    replay.total = replay_progress.reserve(pks, replay.pk)
    replay.save(update_fields=["total"])
    detail = f"{replay.total:,} at {rate:g} a second: {description}"
    audit.record("replay", replay, by=by, reason=reason, detail=detail, operations=operations)
    transaction.on_commit(wakeup.wake_relay)
    return replay


@atomic()
def cancel(replay_id: int, *, by: str, reason: str = "") -> None:
    """Release no more. What was already released runs."""
    if (replay := replay_pacing.running().select_for_update().filter(pk=replay_id).first()) is None:
        raise NotDone(f"Replay {replay_id} is not running.")
    replay_pacing.finish(replay, Replay.State.CANCELLED)
    audit.record("cancel replay", replay, by=by, reason=reason)


def lock_letters() -> None:
    """Until the commit, nobody else reserves or discards letters."""
    run("SELECT pg_advisory_xact_lock(hashtext('leveling.letters'))")


def _replayable(letters: QuerySet[DeadLetter]) -> QuerySet[DeadLetter]:
    return letters.filter(
        state=DeadLetter.State.WAITING, replay=None, operation__isnull=False
    ).order_by("pk")


def _obstacle(names: set[str]) -> str:
    decided = controls.load()
    for name in sorted(names):
        if (command := registry.commands.get(name)) is None:
            return f"No installed app declares {name}."
        if paused := decided.explain(*command.controlled_by):
            return f"{paused} Resume it first."
        if command.dependency:
            state = permits.inspect(command.dependency)
            if state.breaker != "closed" or not state.reachable:
                return f"{command.dependency.name} is failing. Replay once it has recovered."
    return ""
