"""Tasks are defined wherever a module is imported, and the relay must know every command at its
start. So there is a command for each queue and priority, and a task's path is in the payload."""

import json
import traceback
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import lru_cache, partial
from typing import Any
from uuid import UUID

from django.core.exceptions import ImproperlyConfigured
from django.utils import timezone
from django.utils.module_loading import import_string
from pydantic import BaseModel, ConfigDict

from leveling import Job, Priority, command
from leveling.backends.tasks import framework
from leveling.backends.tasks.framework import Task, TaskResultStatus, signals
from leveling.backends.tasks.results import Result, State, state_of
from leveling.core import registry
from leveling.core.submission import REFERENCE_LENGTH
from leveling.models import Failure, Operation
from leveling.processes import presence

DEFAULT = "default"
OPTIONS = {
    "OWNER": "operator",
    # The framework has no retries and no time limit, and its results hold each error's message.
    "ATTEMPTS": 1,
    "TIME_LIMIT": timedelta(days=1),
    "SHOW_ERRORS": True,
    "OBJECTIVE": timedelta(minutes=5),
    "RETENTION": timedelta(days=30),
}


class TaskCall(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")

    path: str
    args: list[Any]
    keywords: dict[Any, Any]
    queue_name: str
    priority: int
    run_after: datetime | None
    takes_context: bool


class Backend(framework.BaseTaskBackend):
    supports_async_task = True
    supports_defer = True
    supports_get_result = True
    supports_priority = True

    def declare_commands(self) -> None:
        """Leveling calls this when Django starts."""
        if unknown := self.options.keys() - OPTIONS.keys():
            raise ImproperlyConfigured(
                f"TASKS[{self.alias!r}] has no option {min(unknown)}. It has {', '.join(OPTIONS)}."
            )
        if not self.queues:
            raise ImproperlyConfigured(f"TASKS[{self.alias!r}] must list its QUEUES.")
        for queue in self.queues:
            for priority in Priority:
                self._command(queue, priority)

    def enqueue(self, task: Task, args: Any, kwargs: Any) -> Result:
        self.validate_task(task)
        call = TaskCall(
            path=task.module_path,
            args=framework.normalize_json(args),
            keywords=framework.normalize_json(kwargs),
            queue_name=task.queue_name,
            priority=task.priority,
            run_after=task.run_after,
            takes_context=task.takes_context,
        )
        declared = self._command(task.queue_name, _priority_of(task))
        receipt = declared.submit(call, reference=call.path[:REFERENCE_LENGTH], at=task.run_after)
        ready = State(TaskResultStatus.READY, None, None, None, [], [])
        result = self._result(task, call, str(receipt.operation_id), timezone.now(), ready)
        signals.task_enqueued.send(type(self), task_result=result)
        return result

    def get_result(self, result_id: str) -> Result:
        try:
            id = UUID(str(result_id))
        except ValueError:
            raise framework.TaskResultDoesNotExist(result_id) from None
        own = [self._name(queue, priority) for queue in self.queues for priority in Priority]
        operations = Operation.objects.select_related("entry")
        if not (found := operations.filter(pk=id, command__in=own).exclude(payload="").first()):
            raise framework.TaskResultDoesNotExist(result_id)
        call = TaskCall.model_validate_json(found.payload)
        failures = Failure.objects.filter(operation=id).order_by("pk")
        state = state_of(found, list(failures))
        return self._result(self._task(call), call, str(id), found.received_at, state)

    def _run(self, job: Job[TaskCall]) -> dict[str, str]:
        call, now, worker = job.payload, timezone.now(), presence.worker_name()
        task = self._task(call)
        begun = State(TaskResultStatus.RUNNING, now, now, None, [worker] * job.attempt, [])
        result = partial(self._result, task, call, str(job.id), job.received_at)
        signals.task_started.send(type(self), task_result=(running := result(begun)))
        context = [framework.TaskContext(task_result=running)] if task.takes_context else []
        try:
            value = task.call(*context, *call.args, **call.keywords)
            value = None if value is None else framework.normalize_json(value)
        except BaseException as error:
            path = f"{type(error).__module__}.{type(error).__qualname__}"
            failure = framework.TaskError(
                exception_class_path=path, traceback=traceback.format_exc()
            )
            signals.task_finished.send(type(self), task_result=result(begun.ended([failure])))
            raise
        signals.task_finished.send(type(self), task_result=result(begun.ended([], value)))
        # As text, since PostgreSQL's JSON would reorder its keys.
        return {"value": json.dumps(value), "worker": worker, "at": now.isoformat()}

    def _task(self, call: TaskCall) -> Task:
        found = import_string(call.path)
        return _validated(
            self.task_class,
            func=getattr(found, "func", found),
            backend=self.alias,
            queue_name=call.queue_name,
            priority=call.priority,
            run_after=call.run_after,
            takes_context=call.takes_context,
        )

    def _result(
        self, task: Task, call: TaskCall, id: str, enqueued_at: datetime, state: State
    ) -> Result:
        return Result(
            task=task,
            id=id,
            args=call.args,
            kwargs=call.keywords,
            backend=self.alias,
            enqueued_at=enqueued_at,
            status=state.status,
            started_at=state.started_at,
            last_attempted_at=state.last_attempted_at,
            finished_at=state.finished_at,
            worker_ids=state.worker_ids,
            errors=state.errors,
            value=state.value,
        )

    def _name(self, queue: str, priority: Priority) -> str:
        prefix = "tasks" if self.alias == DEFAULT else f"tasks-{self.alias}"
        return f"{prefix}.{queue}.{priority}".lower()

    def _command(self, queue: str, priority: Priority) -> Any:
        name = self._name(queue, priority)
        if name not in registry.commands:
            options: Any = {key.lower(): value for key, value in (OPTIONS | self.options).items()}
            own_queue = "" if queue == DEFAULT else queue.lower()
            declare = command(name, repeatable=True, priority=priority, queue=own_queue, **options)
            declare(self._run)
        return registry.commands[name]


@lru_cache(maxsize=1000)
def _validated(task_class: Callable[..., Task], **fields: Any) -> Task:
    """A task is frozen, and making one costs as much as a quick task takes to run."""
    return task_class(**fields)


def _priority_of(task: Task) -> Priority:
    if task.priority == 0:
        return Priority.NORMAL
    return Priority.HIGH if task.priority > 0 else Priority.LOW
