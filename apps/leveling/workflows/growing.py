"""Steps that grow: the work in them adds more work to its run, and not the run's function.

An operation adds before it ends, so a run never sees all of its steps ended too soon. Nothing
counts a step's operations: they are found by their keys, which begin with the step's id.
"""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple
from uuid import UUID, uuid5

from django.db.models import QuerySet

from leveling.core.states import PARKED, Stage, Status
from leveling.core.steps import NAME_LENGTH, StepKind
from leveling.db.sql import as_array, as_json, run, run_by_index
from leveling.models import OutboxEntry, Step

# ";" is the character after ":".
OF_STEP = "key > {step}::text || ':' AND key < {step}::text || ';'"
"""The condition for the operations of a growing step."""


class NewStep(NamedTuple):
    run_id: UUID
    kind: StepKind
    name: str
    data: str | None = None

    @property
    def id(self) -> UUID:
        """The same for all who add to it."""
        return uuid5(self.run_id, f"{self.kind}:{self.name[:NAME_LENGTH]}")


def key(step: UUID, within: str) -> str:
    return f"{step}:{within}"


def hold_open(runs: Collection[UUID]) -> bool:
    """Keep runs from being cancelled until the commit. Returns False if one has ended.

    Any number of transactions can hold this lock at once.
    """
    held = run_by_index(
        """SELECT 1 FROM leveling_outbox WHERE operation_id = ANY(%(ids)s::uuid[])
           ORDER BY operation_id FOR KEY SHARE""",
        ids=as_array(runs),
    )
    return len(held) == len(set(runs))


def add(steps: Iterable[NewStep]) -> None:
    """A step that is there already stays as it is."""
    if rows := [{**step._asdict(), "id": step.id} for step in steps]:
        run(
            f"""
            INSERT INTO leveling_step
                (id, run_id, kind, name, data, command, size, ends_when_dead, started_at)
            SELECT id, run_id, kind, left(name, {NAME_LENGTH}), data, '', 0, false, {{now}}
            FROM json_to_recordset(%(rows)s)
                AS new(id uuid, run_id uuid, kind text, name text, data text)
            ORDER BY id ON CONFLICT DO NOTHING
            """,
            rows=as_json(rows),
        )


def results(step: UUID) -> list[Any]:
    """Of the operations that have succeeded, oldest first."""
    [(found,)] = run_by_index(
        f"""SELECT json_agg(result ORDER BY id) FROM leveling_operation
            WHERE {OF_STEP.format(step="%(step)s::uuid")} AND ending = '{Status.SUCCEEDED}'""",
        step=step,
    )
    return found or []


def any_failed(steps: Iterable[UUID]) -> bool:
    """Whether an operation of these has ended without its effect."""
    failed = run_by_index(
        f"""SELECT 1 FROM unnest(%(steps)s::uuid[]) AS step, LATERAL (
                SELECT FROM leveling_operation WHERE {OF_STEP.format(step="step")}
                    AND ending NOT IN ('', '{Status.SUCCEEDED}') LIMIT 1) AS failed LIMIT 1""",
        steps=as_array(steps),
    )
    return bool(failed)


def is_moving(steps: QuerySet[Step]) -> bool:
    """Whether some of their work goes on with no operator, also in the runs that they called."""
    entries = OutboxEntry.objects.filter(step_id__in=list(steps.values_list("pk", flat=True)))
    if entries.exclude(stage__in=(*PARKED, Stage.WAITING)).exists():
        return True
    # Read again with any stage, since a run may have been woken meanwhile.
    stages = dict(entries.exclude(stage__in=PARKED).values_list("pk", "stage"))
    if set(stages.values()) - {Stage.WAITING}:
        return True
    return bool(stages) and is_moving(Step.objects.filter(run_id__in=list(stages)))
