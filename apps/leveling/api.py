"""What an app author calls."""

from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial, update_wrapper
from typing import (
    Any,
    Protocol,
    Required,
    TypedDict,
    TypeVar,
    Unpack,
    overload,
)
from uuid import UUID

from django.db.models import QuerySet

from leveling.core import callables, registry
from leveling.core.declaration import Declaration
from leveling.core.dependency import Dependency
from leveling.core.job import Job, P, R
from leveling.core.signatures import types_of
from leveling.core.states import Priority, Status
from leveling.core.submission import Receipt, Refused, Submission, due_time
from leveling.db import clock
from leveling.db.sql import query as query
from leveling.db.table_locks import lock_tables as lock_tables
from leveling.dependencies import controls
from leveling.models import Operation
from leveling.outbox import accept, cancel, delays, lookup
from leveling.schedules import definitions, functions
from leveling.schedules.definitions import When
from leveling.workflows import signals
from leveling.workflows.advance import advance
from leveling.workflows.run import Run

Periodic = TypeVar("Periodic", bound=Callable[[], object])
Hook = TypeVar("Hook", bound=Callable[..., Any])


class Command(Declaration[P, R]):
    """A declared command: submit it, and attach its hooks."""

    def submit(
        self,
        payload: P,
        *,
        key: str | None = None,
        tenant: str = "",
        reference: str = "",
        after: timedelta | None = None,
        at: datetime | None = None,
    ) -> Receipt:
        """Record the command in the caller's transaction, or raise Refused."""
        (result,) = self.submit_each([Submission(payload, key, tenant, reference, "", after, at)])
        if isinstance(result, Refused):
            raise result
        return result

    def submit_many(
        self,
        submissions: Iterable[Submission[P]],
        *,
        after: timedelta | None = None,
        at: datetime | None = None,
    ) -> list[Receipt]:
        """Record all of the commands, or raise Refused and record none."""
        return accept.accept_all(self, _timed(submissions, after, at))

    def submit_each(
        self,
        submissions: Iterable[Submission[P]],
        *,
        after: timedelta | None = None,
        at: datetime | None = None,
    ) -> list[Receipt | Refused]:
        """Record the commands that may come in, and return a receipt or a refusal for each."""
        return accept.accept_each(self, _timed(submissions, after, at))

    def cancel(
        self,
        *,
        reference: str | None = None,
        key: str | None = None,
        id: UUID | None = None,
        tenant: str = "",
    ) -> int:
        """Cancel the named work if it has not started, and ask long work to stop."""
        return cancel.cancel(self, lookup.named(tenant, reference, key, id))

    def move(
        self,
        *,
        reference: str | None = None,
        key: str | None = None,
        id: UUID | None = None,
        tenant: str = "",
        after: timedelta | None = None,
        at: datetime | None = None,
    ) -> int:
        """Give a new time to the named work that is still `scheduled`. Returns how many."""
        named = lookup.named(tenant, reference, key, id)
        return delays.move(self, named, due_time(after, at, clock.read()))

    def schedule(
        self, payload: P, *, key: str, tenant: str = "", reference: str = "", **when: Unpack[When]
    ) -> datetime:
        """Add or change a schedule, in the caller's transaction. Returns its next instant."""
        return definitions.schedule(definitions.define(self, payload, key, tenant, reference, when))

    def unschedule(self, *, key: str, tenant: str = "") -> bool:
        """Remove a schedule, in the caller's transaction. Returns whether there was one."""
        return definitions.unschedule(self.name, key, tenant)

    def declare_schedule(
        self, payload: P, *, key: str, tenant: str = "", reference: str = "", **when: Unpack[When]
    ) -> None:
        """Call this on import. The schedule lasts for as long as the code declares it."""
        registry.register_schedule(definitions.define(self, payload, key, tenant, reference, when))

    def progress(self, *, reference: str, tenant: str = "") -> Counter[Status]:
        return lookup.progress(lookup.operations(tenant, reference).filter(command=self.name))

    def is_paused(self) -> bool:
        """Whether the command, its queue or its dependency is paused."""
        return controls.load().pauses(self)

    def preload(self, hook: Hook) -> Hook:
        """Read for several jobs at once what `prepare` needs. Each gets its `job.preloaded`."""
        return self._attach("preload", hook)

    def prepare(self, hook: Hook) -> Hook:
        """Run before each call. Its value is stored first, and is then `job.prepared`."""
        return self._attach("prepare", hook)

    def reconcile(self, hook: Hook) -> Hook:
        """Answer for a call in doubt: its result, ABSENT, or None if nobody can tell."""
        return self._attach("reconcile", hook)

    def on_success(self, hook: Hook) -> Hook:
        """Run with the job and its result, in the transaction that completes the operation."""
        return self._attach("on_success", hook)

    def on_success_many(self, hook: Hook) -> Hook:
        """Like `on_success`, with a list of the jobs and results that complete together."""
        self._attach("on_success", hook)
        self.hooks.on_success_takes_a_list = True
        return hook

    def upgrade(self, hook: Hook) -> Hook:
        """Turn the data of an older version into data that the present schema accepts."""
        return self._attach("upgrade", hook)

    def _attach(self, name: str, hook: Hook) -> Hook:
        if name != "upgrade" and self.transactional:
            raise ValueError(f"Command {self.name!r}: `{name}` is for commands with a dependency.")
        if name in ("preload", "prepare", "reconcile") and self.repeatable:
            raise ValueError(f"Command {self.name!r} is repeatable, so it has no use for `{name}`.")
        if getattr(self.hooks, name):
            raise ValueError(f"Command {self.name!r} already has a `{name}` hook.")
        for fault in callables.faults(f"`{name}`", hook, awaited=name in ("prepare", "reconcile")):
            raise ValueError(f"Command {self.name!r}: {fault}.")
        setattr(self.hooks, name, hook)
        return hook


class Workflow(Command[P, R]):
    def signal(self, name: str, data: Any = True, *, key: str, tenant: str = "") -> bool:
        """Give data to a run's `wait` of this name. Returns False if it is too late for that."""
        return signals.signal(self, name, data, key=key, tenant=tenant)


class Options(TypedDict, total=False):
    """The defaults are Declaration's."""

    owner: Required[str]
    priority: Priority
    queue: str
    dependency: Dependency | None
    repeatable: bool
    own_transaction: bool
    objective: timedelta
    depth: int
    depth_after: timedelta
    max_backlog: int
    max_age: timedelta | None
    attempts: int
    time_limit: timedelta
    heartbeat: timedelta | None
    retention: timedelta
    version: int
    ordering: Callable[[Any], str] | None
    debounce: Callable[[Any], str] | None
    debounce_for: timedelta
    debounce_at_most: timedelta | None
    sheddable: bool
    cancellable: bool
    secret: bool
    show_errors: bool
    link: Callable[[str, str], str] | None


class Declares(Protocol):
    @overload
    def __call__(self, handler: Callable[[Job[P]], Awaitable[R]], /) -> Command[P, R]: ...

    @overload
    def __call__(self, handler: Callable[[Job[P]], R], /) -> Command[P, R]: ...


def command(name: str, **options: Unpack[Options]) -> Declares:
    """Declare a handler of one job. With a dependency, its effect is outside the database."""
    return lambda handler: _declare(name, handler, batched=False, **options)


def batch_command(
    name: str, *, size: int = 200, **options: Unpack[Options]
) -> Callable[[Callable[[list[Job[P]]], Any]], Command[P]]:
    """Declare a handler of up to `size` jobs at once: in one transaction, or in one call.

    With a dependency, it returns a list with a result or an exception for each job.
    """
    return lambda handler: _declare(name, handler, batched=True, size=size, **options)


def workflow(
    name: str, **options: Unpack[Options]
) -> Callable[[Callable[[Run[P]], R]], Workflow[P, R]]:
    """Declare a function that does its work in steps, and outlives any process."""

    def declare(function: Callable[[Run[P]], R]) -> Workflow[P, R]:
        for fault in callables.faults("its function", function, awaited=False):
            raise ValueError(f"Workflow {name!r}: {fault}.")
        schema, returns = types_of(function, Run, batched=False)
        handler = update_wrapper(partial(advance, function), function)
        # Long enough to submit the largest map.
        options.setdefault("time_limit", timedelta(minutes=1))
        kind: dict[str, Any] = {"batched": True, "workflow": True, "size": 200, "returns": returns}
        declared: Workflow[P, R] = Workflow(
            name=name, handler=handler, schema=schema, **kind, **options
        )
        registry.register(declared)
        return declared

    return declare


def periodic(name: str = "", **options: Any) -> Callable[[Periodic], Periodic]:
    """Have a worker call a function. It takes the options of a schedule and of a command."""
    when: Any = {option: options.pop(option) for option in When.__annotations__.keys() & options}

    def declare(function: Periodic) -> Periodic:
        settled = functions.defaults(options, definitions.timing_of(**when))
        as_command = command(name or functions.name_of(function), **settled)
        declared = as_command(functions.handler_of(function))
        declared.declare_schedule(functions.NoPayload(), key=declared.name, **when)
        return function

    return declare


def operations(*, reference: str, tenant: str = "") -> QuerySet[Operation]:
    """The operations submitted with this business reference, oldest first."""
    return lookup.operations(tenant, reference).select_related("entry").order_by("id")


def forget(operations: QuerySet[Operation], note: str = "its data was erased") -> int:
    """End these operations and erase their payloads. Returns how many are still running."""
    return cancel.forget(operations, note)


def _timed(
    submissions: Iterable[Submission[P]], after: timedelta | None, at: datetime | None
) -> list[Submission[P]]:
    """Give the time of the whole batch to those that have none of their own."""
    if after is None and at is None:
        return list(submissions)
    return [each if each.timed else replace(each, after=after, at=at) for each in submissions]


def _declare(name: str, handler: Callable[[Any], Any], **options: Any) -> Command[Any]:
    schema, returns = types_of(handler, Job, batched=options["batched"])
    declared = Command(name=name, handler=handler, schema=schema, returns=returns, **options)
    registry.register(declared)
    return declared
