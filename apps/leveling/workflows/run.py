"""What a workflow's function is given. It only notes what should start: `advance` stores that."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Any, Generic, Literal, NoReturn, TypeVar, overload

from pydantic import BaseModel
from pydantic_core import from_json
from uuid_utils.compat import uuid7

from leveling.core.declaration import Declaration
from leveling.core.job import Job, P
from leveling.core.outcomes import HandlerError
from leveling.core.steps import LARGEST_MAP, MOST_STEPS, NAME_LENGTH, Ended, StepKind, StepState
from leveling.core.submission import Refused, due_time
from leveling.workflows.results import StepFailed, read_results

Q = TypeVar("Q", bound=BaseModel)
T = TypeVar("T")


class Suspended(BaseException):
    """Unwinds the function. It is not an Exception, so `except Exception` does not catch it."""


@dataclass(frozen=True)
class Step(Generic[T]):
    """A step that has been started. `result()` waits for it."""

    name: str
    result: Callable[[], T]


class Run(Generic[P]):
    """One run of a workflow. Each step is done once, and is found again by its name."""

    def __init__(
        self,
        job: Job[P],
        stored: Mapping[tuple[str, str], StepState],
        operations_of: Callable[[StepState], list[Ended]],
    ) -> None:
        self.id = job.id
        self.payload = job.payload
        self.key = job.key
        self.tenant = job.tenant
        self.reference = job.reference
        self.received_at = job.received_at
        self.changed: list[StepState] = []
        self.to_submit: list[tuple[StepState, Declaration[Any], list[Any]]] = []
        self.awaited: StepState | None = None
        self._now = job.now
        self.stored = stored
        self._operations_of = operations_of
        self._names: set[str] = set()

    def call(
        self, name: str, command: Declaration[Q, T], payload: Q, *, raise_if_dead: bool = False
    ) -> T:
        """Submit a command or another workflow, wait for it, and return its result."""
        return self.start(name, command, payload, raise_if_dead=raise_if_dead).result()

    def start(
        self, name: str, command: Declaration[Q, T], payload: Q, *, raise_if_dead: bool = False
    ) -> Step[T]:
        """Like `call`, but does not wait."""
        step = self._submit(StepKind.CALL, name, command, [payload], raise_if_dead)
        return Step(name, lambda: self._results(step, command, collect_failures=False)[0])

    @overload
    def map(
        self,
        name: str,
        command: Declaration[Q, T],
        payloads: Iterable[Q],
        *,
        raise_if_dead: bool = False,
    ) -> list[T]: ...

    @overload
    def map(
        self,
        name: str,
        command: Declaration[Q, T],
        payloads: Iterable[Q],
        *,
        collect_failures: Literal[True],
    ) -> list[T | StepFailed]: ...

    def map(self, name: str, command: Any, payloads: Any, **options: bool) -> list[Any]:
        """Submit a command for each payload, wait for all, and return the results in order."""
        return self.start_map(name, command, payloads, **options).result()

    def start_map(
        self,
        name: str,
        command: Declaration[Q, Any],
        payloads: Iterable[Q],
        *,
        raise_if_dead: bool = False,
        collect_failures: bool = False,
    ) -> Step[list[Any]]:
        """Like `map`, but does not wait."""
        step = self._submit(
            StepKind.MAP, name, command, payloads, raise_if_dead or collect_failures
        )
        return Step(name, lambda: self._results(step, command, collect_failures))

    def sleep(
        self, name: str, span: timedelta | None = None, *, until: datetime | None = None
    ) -> None:
        self._wait(StepKind.SLEEP, name, lambda: self._time(name, span, until))

    def wait(self, name: str, *, timeout: timedelta | None = None) -> Any:
        """Wait for the signal of this name. Returns its data, or None after the timeout."""
        step = self._wait(
            StepKind.WAIT,
            name,
            lambda: None if timeout is None else self._time(name, timeout, None),
        )
        return step.data and from_json(step.data)

    def _submit(
        self,
        kind: StepKind,
        name: str,
        command: Declaration[Any],
        payloads: Iterable[Any],
        ends_when_dead: bool,
    ) -> StepState:
        step = self._step(kind, name)
        if step.started_at is None:
            if not isinstance(command, Declaration):
                raise HandlerError(f"step {name!r} needs a command or a workflow")
            if command.debounce:
                raise HandlerError(f"step {name!r} is debounced, so other work could replace it")
            if len(items := list(islice(payloads, LARGEST_MAP + 1))) > LARGEST_MAP:
                raise HandlerError(f"step {name!r} maps more than {LARGEST_MAP:,} payloads")
            if not all(isinstance(item, command.schema) for item in items):
                raise HandlerError(
                    f"step {name!r}: each payload must be a {command.schema.__name__}"
                )
            step.command, step.size, step.open = command.name, len(items), bool(items)
            step.started_at, step.ends_when_dead = self._now, ends_when_dead
            self.changed.append(step)
            self.to_submit.append((step, command, items))
        return step

    def _results(
        self, step: StepState, command: Declaration[Any], collect_failures: bool
    ) -> list[Any]:
        wait_until_ended(self, step)
        operations = [step.only] if step.only else self._operations_of(step) if step.size else []
        return read_results(step, operations, command.returns, collect_failures=collect_failures)

    def _wait(self, kind: StepKind, name: str, due_at: Callable[[], datetime | None]) -> StepState:
        step = self._step(kind, name)
        before = step.started_at, step.ended_at
        if step.started_at is None:
            step.started_at, step.due_at = self._now, due_at()
        # Stored, so that a signal which comes after the timeout cannot change the way taken.
        if step.ended_at is None and step.due_at and step.due_at <= self._now:
            step.ended_at = self._now
        if (step.started_at, step.ended_at) != before:
            self.changed.append(step)
        if step.ended_at is None:
            _suspend(self, step)
        return step

    def _step(self, kind: StepKind, name: str) -> StepState:
        if self.awaited:
            # A `finally` block is running, only because the function is being unwound.
            raise Suspended
        if not (isinstance(name, str) and name.isprintable() and 0 < len(name) <= NAME_LENGTH):
            raise HandlerError(f"a step's name must be 1 to {NAME_LENGTH} printable characters")
        if name in self._names:
            raise HandlerError(f"the step name {name!r} is used twice in one run")
        if len(self._names) >= MOST_STEPS:
            raise HandlerError(
                f"a run may have up to {MOST_STEPS:,} steps: use `map`, or a new run"
            )
        self._names.add(name)
        return self.stored.get((kind, name)) or StepState(uuid7(), self.id, kind, name)

    def _time(self, name: str, span: timedelta | None, until: datetime | None) -> datetime:
        try:
            return due_time(span, until, self._now)
        except Refused as refusal:
            raise HandlerError(f"step {name!r}: {refusal.detail}") from None


def wait_until_ended(run: Run[Any], step: StepState) -> None:
    if run.awaited or step.open:
        _suspend(run, step)


def _suspend(run: Run[Any], step: StepState) -> NoReturn:
    run.awaited = run.awaited or step
    raise Suspended
