from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, NamedTuple
from uuid import UUID

from pydantic import BaseModel
from typing_extensions import TypeVar

P = TypeVar("P", bound=BaseModel)
R = TypeVar("R", default=Any)


class Request(NamedTuple):
    """The call that a job of a batch is part of. It is stored before the call is made."""

    id: UUID
    place: int
    size: int
    """0 after a restore, when nobody knows which jobs were sent together."""


@dataclass(frozen=True, slots=True)
class Job(Generic[P]):
    """One operation as its handler sees it."""

    id: UUID
    command: str
    tenant: str
    key: str
    reference: str
    payload: P = field(repr=False)
    version: int
    received_at: datetime
    attempt: int
    traceparent: str
    now: datetime
    tracestate: str = ""
    prepared: Any = field(default=None, repr=False)
    first_called_at: datetime | None = None
    asked: int = 0
    withdrawn: bool = False  # for a reconciler: `prepare` now raises Skip
    due_at: datetime | None = None  # the time that it was submitted for, or else `received_at`
    request: Request | None = None
    preloaded: Any = field(default=None, repr=False)  # only in `prepare`
    on_heartbeat: Callable[[float | None], None] | None = field(default=None, repr=False)

    def heartbeat(self, progress: float | None = None) -> None:
        """Keep the lease of long work, and report progress from 0 to 1.

        Raises Skip once the work has been cancelled.
        """
        if self.on_heartbeat:
            self.on_heartbeat(progress)
