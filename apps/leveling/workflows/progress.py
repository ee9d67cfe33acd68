"""How far each step of a run has come, for people to read."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import cast
from uuid import UUID

from django.db.models import Count, F

from leveling.core.states import PARKED, Stage
from leveling.core.steps import GROWING, StepKind
from leveling.db.sql import as_array, run_by_index
from leveling.models import OutboxEntry, Step
from leveling.workflows.growing import OF_STEP
from leveling.workflows.storage import KEY


@dataclass
class StepProgress:
    step: Step
    stages: Counter[str] = field(default_factory=Counter)
    """Of its operations that have not ended."""
    ended_at: datetime | None = None
    size: int = 0
    failed: int = 0
    operation: UUID | None = None
    """The one to look at: one that needs an operator, or one that failed, or the first."""

    @property
    def is_timed(self) -> bool:
        return self.step.kind in (StepKind.SLEEP, StepKind.WAIT)

    @property
    def is_open(self) -> bool:
        return self.step.ended_at is None if self.is_timed else bool(self.stages)

    @property
    def held(self) -> int:
        return sum(self.stages[stage] for stage in PARKED)

    @property
    def waits_for(self) -> str:
        step, name = self.step, f"“{self.step.name}”"
        if step.kind == StepKind.SLEEP:
            return f"the end of the sleep {name}"
        if step.kind == StepKind.WAIT:
            return f"the signal {name}"
        if self.held:
            kinds = {Stage.DEAD: "dead", Stage.UNKNOWN: "unknown"}
            counts = (f"{self.stages[s]:,} {word}" for s, word in kinds.items() if self.stages[s])
            return f"an operator: the step {name} has {' and '.join(counts)}"
        if step.kind == StepKind.MAP:
            return f"{self.stages.total():,} of the {step.size:,} in the step {name}"
        if self.stages.total() > 1:
            return f"{self.stages.total():,} tasks in the step {name}"
        return f"the step {name}"


def steps_of(runs: list[UUID]) -> defaultdict[UUID, list[StepProgress]]:
    """In the order in which they started, with the stages of their open operations."""
    steps = Step.objects.filter(run_id__in=runs).order_by(
        F("started_at").asc(nulls_last=True), "id"
    )
    by_id = {
        step.pk: StepProgress(step, ended_at=step.ended_at, size=step.size)
        for step in steps.defer("data")
    }
    entries = OutboxEntry.objects.filter(step_id__in=list(by_id))
    for id, stage, count in entries.values_list("step_id", "stage").annotate(Count("pk")):
        by_id[id].stages[stage] = count
    by_run: defaultdict[UUID, list[StepProgress]] = defaultdict(list)
    for each in by_id.values():
        by_run[each.step.run_id].append(each)
    return by_run


def add_endings(steps: list[StepProgress]) -> None:
    """Apart from `steps_of`, since it reads every operation of a map that has ended."""
    by_id = {each.step.pk: each for each in steps if not each.is_timed}
    rows = run_by_index(
        f"""
        SELECT step.id, max(finished_at), count(*) FILTER (WHERE ending NOT IN ('', 'succeeded')),
            (array_agg(operation.id ORDER BY ending = 'succeeded', operation.id))[1], count(*)
        FROM leveling_step AS step, LATERAL (
            SELECT item.* FROM generate_series(
                    0, CASE WHEN step.id = ANY(%(open)s::uuid[]) THEN 0 ELSE size - 1 END) AS index,
                LATERAL (SELECT id, ending, finished_at FROM leveling_operation
                         WHERE key = {KEY.format(index="index")} AND step_id = step.id LIMIT 1
                ) AS item
            UNION ALL
            SELECT id, ending, finished_at FROM leveling_operation
            WHERE {OF_STEP.format(step="step.id")}
        ) AS operation
        WHERE step.id = ANY(%(ids)s::uuid[]) GROUP BY step.id
        """,
        ids=as_array(by_id),
        open=as_array(id for id, each in by_id.items() if each.is_open),
    )
    for id, ended_at, failed, operation, found in rows:
        each = by_id[id]
        each.operation = operation
        if each.step.kind in GROWING:
            each.size = found
        if not each.is_open:
            each.ended_at, each.failed = ended_at, failed
    parked = OutboxEntry.objects.filter(step_id__in=list(by_id), stage__in=PARKED)
    for id, operation in parked.distinct("step_id").values_list("step_id", "pk"):
        by_id[cast(UUID, id)].operation = operation
