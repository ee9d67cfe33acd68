"""The workflow that every chain, group and chord is a run of."""

from celery import Celery

from leveling.api import workflow
from leveling.backends.celery import chords
from leveling.backends.celery.runs import WORKFLOWS, Canvas
from leveling.core.outcomes import Skip
from leveling.core.steps import GROWING, NAME_LENGTH, StepKind
from leveling.workflows import growing
from leveling.workflows.results import StepFailed
from leveling.workflows.run import Run, Step, wait_until_ended


def declare(app: Celery) -> None:
    join = chords.declare(app)

    def follow(run: Run[Canvas]) -> None:
        """Waits for the tasks of a Celery canvas, and joins each chord after its header."""
        steps = [step for step in run.stored.values() if step.kind in GROWING]
        # Callbacks last, so that none of them holds up a chord.
        steps.sort(key=lambda step: (step.kind == StepKind.LINK, step.started_at, step.id))
        joined = True
        for step in steps:
            wait_until_ended(run, step)
            if step.kind == StepKind.CHORD:
                name = f"{step.name[: NAME_LENGTH - 10]} (join)"
                joined &= _succeeds(run.start(name, join, chords.Join(run=run.id, step=step.id)))
        if not joined or growing.any_failed(step.id for step in steps):
            raise Skip("one of its tasks did not succeed")

    for name in WORKFLOWS.values():
        # A chord's step holds the arguments of its body, which may be a secret task.
        workflow(name, owner="operator", secret=True)(follow)


def _succeeds(join: Step[bool]) -> bool:
    try:
        return join.result()
    except StepFailed:
        return False
