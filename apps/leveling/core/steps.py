"""What the engine knows of a workflow's steps."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, NamedTuple
from uuid import UUID

NAME_LENGTH = 200
MOST_STEPS = 2000
"""In one run, a map counting as one. Each is read again whenever the run goes on."""
LARGEST_MAP = 200_000


class StepKind(StrEnum):
    CALL = "call"
    MAP = "map"
    SLEEP = "sleep"
    WAIT = "wait"
    TASK = "task"
    GROUP = "group"
    CHORD = "chord"
    LINK = "link"


GROWING = (StepKind.TASK, StepKind.GROUP, StepKind.CHORD, StepKind.LINK)
"""The steps of a Celery canvas. Their own work adds to them, so they have no size."""


class Ended(NamedTuple):
    """One operation of a step. Its result is JSON."""

    ending: str
    note: str
    result: str | None


@dataclass(slots=True)
class StepState:
    id: UUID
    run_id: UUID
    kind: str
    name: str
    command: str = ""
    size: int = 0
    ends_when_dead: bool = False
    started_at: datetime | None = None
    due_at: datetime | None = None
    ended_at: datetime | None = None
    data: str | None = None
    open: bool = False
    """Some of its operations have not ended."""
    only: Ended | None = None
    """The operation of a call."""

    def key(self, index: Any) -> str:
        return f"{self.run_id}:{self.kind}:{index}:{self.name}"


class Waiting(NamedTuple):
    """A run that has gone as far as it can. With no time, only a step or a signal wakes it."""

    until: datetime | None
