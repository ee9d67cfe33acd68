"""A task's result, read from its operation."""

import json
from dataclasses import dataclass, fields
from datetime import datetime
from typing import Any, NamedTuple

from asgiref.sync import sync_to_async
from django.utils import timezone

from leveling.backends.tasks.framework import TaskError, TaskResult, TaskResultStatus
from leveling.core.outcomes import Skip
from leveling.core.states import Status
from leveling.models import Failure, Operation

_STATUSES = {
    Status.RUNNING: TaskResultStatus.RUNNING,
    Status.SUCCEEDED: TaskResultStatus.SUCCESSFUL,
    **dict.fromkeys([Status.DEAD, Status.CANCELLED, Status.EXPIRED], TaskResultStatus.FAILED),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(TaskResult):
    """The base class keeps its value under a private name, so this has one of its own."""

    value: Any = None

    def __post_init__(self) -> None:
        """The arguments come from JSON, so they need not be normalised again."""

    @property
    def return_value(self) -> Any:
        if self.status == TaskResultStatus.SUCCESSFUL:
            return self.value
        return super(Result, self).return_value

    def refresh(self) -> None:
        latest = self.task.get_backend().get_result(self.id)
        for field in fields(self):
            object.__setattr__(self, field.name, getattr(latest, field.name))

    async def arefresh(self) -> None:
        await sync_to_async(self.refresh)()


class State(NamedTuple):
    """The fields of a Result that change as its task runs."""

    status: TaskResultStatus
    started_at: datetime | None
    last_attempted_at: datetime | None
    finished_at: datetime | None
    worker_ids: list[str]
    errors: list[TaskError]
    value: Any = None

    def ended(self, errors: list[TaskError], value: Any = None) -> "State":
        status = TaskResultStatus.FAILED if errors else TaskResultStatus.SUCCESSFUL
        times = self.started_at, self.last_attempted_at, timezone.now()
        return State(status, *times, self.worker_ids, errors, value)


def state_of(operation: Operation, failures: list[Failure]) -> State:
    status, entry = operation.status, getattr(operation, "entry", None)
    tries: list[tuple[datetime | None, str]] = [(each.at, each.worker) for each in failures]
    errors, value = [_error_of(each) for each in failures], None
    finished_at = operation.finished_at
    if stored := operation.result:
        value = json.loads(stored["value"])
        tries.append((datetime.fromisoformat(stored["at"]), stored["worker"]))
    elif status == Status.RUNNING and entry:
        tries.append((entry.held_since, entry.worker))
    elif status == Status.DEAD and failures:
        finished_at = failures[-1].at
    elif operation.ending:
        path = f"{Skip.__module__}.{Skip.__name__}"
        errors.append(TaskError(exception_class_path=path, traceback=f"{operation.note}\n"))
    return State(
        status=_STATUSES.get(status, TaskResultStatus.READY),
        started_at=tries[0][0] if tries else None,
        last_attempted_at=tries[-1][0] if tries else None,
        finished_at=finished_at,
        worker_ids=[worker for _, worker in tries],
        errors=errors,
        value=value,
    )


def _error_of(failure: Failure) -> TaskError:
    """A worker that died has left no exception."""
    path = failure.trace.partition("\n")[0] or "builtins.RuntimeError"
    text = failure.message or failure.trace or failure.cause
    return TaskError(exception_class_path=path, traceback=f"{text}\n")
