import hashlib
import inspect
import json
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cached_property
from typing import Any, Generic
from uuid import UUID

from leveling.core import callables
from leveling.core.dependency import (
    AWAITED_PER_PROCESS,
    CALLS_PER_PROCESS,
    NAME,
    NAME_RULE,
    THREADS_PER_PROCESS,
    Dependency,
)
from leveling.core.job import Job, P, R
from leveling.core.states import Priority, Status

DEAD_QUEUE = "dead-letters"

STARTING_TIME = timedelta(seconds=3)
"""How long a worker goes on starting the items of one message before it hands the rest back."""

MESSAGE_SECONDS = 0.2
"""What a message of quick work should take. Meanwhile, pause and fairness cannot reach it."""

SETTLING_TIME = timedelta(seconds=2)

RENEWED_LEASE = timedelta(seconds=30)
"""Repeatable work renews its lease as it runs, so a long time limit does not delay its recovery."""

_CANONICAL = json.JSONEncoder(sort_keys=True)


@dataclass
class Hooks(Generic[P]):
    preload: Callable[[list[Job[P]]], Sequence[Any]] | None = None
    prepare: Callable[[Job[P]], Any] | None = None
    reconcile: Callable[[Any], Any] | None = None
    on_success: Callable[..., None] | None = None
    on_success_takes_a_list: bool = False
    upgrade: Callable[[dict[str, Any], int], dict[str, Any]] | None = None
    identify: Callable[[Any, bool], dict[str, str]] | None = None
    """What to look for in the provider's log, given `job.prepared` and `with_personal_data`."""
    can_reconcile: Callable[[], bool] | None = None
    """False while the configured provider gives the reconciler no way to find out."""
    can_rule_out: Callable[[], bool] | None = None
    """False while the reconciler must leave a call that never took effect as `unknown`."""
    on_settled: Callable[[dict[UUID, str], Status], None] | None = None
    """Gets the tenant of each operation that ends or is parked, in that transaction.

    The monitor may call it, so it is only for the engine's own code.
    """
    batch_size: Callable[[], int] | None = None
    """The most jobs that the configured provider takes in one call."""
    batch_key: Callable[[Job[P]], Hashable | None] | None = None
    """Of a prepared job. Only equal keys share a call, and with None a job goes alone."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Declaration(Generic[P, R]):
    """Everything that the engine knows about one command."""

    name: str
    label: str = ""
    """What Flower calls it, if not by its name."""
    handler: Callable[[Any], Any]
    schema: type[P]
    returns: Any = Any
    batched: bool = False
    workflow: bool = False
    size: int = 50
    owner: str
    priority: Priority = Priority.NORMAL
    queue: str = ""
    dependency: Dependency | None = None
    repeatable: bool = False
    own_transaction: bool = False
    single_threaded: bool = False
    """Repeatable work stays in the main thread, and takes only the limits of its dependency."""
    objective: timedelta = timedelta(minutes=5)
    depth: int = 10_000
    depth_after: timedelta = timedelta()
    max_backlog: int = 1_000_000
    max_payload_bytes: int | None = None  # in place of the setting
    max_age: timedelta | None = None
    attempts: int = 10
    time_limit: timedelta = timedelta(seconds=30)
    heartbeat: timedelta | None = None
    retention: timedelta = timedelta(days=30)
    version: int = 1
    ordering: Callable[[P], str] | None = None
    debounce: Callable[[P], str] | None = None
    debounce_for: timedelta = timedelta(seconds=5)
    debounce_at_most: timedelta | None = None
    sheddable: bool = False
    cancellable: bool = True
    secret: bool = False
    show_errors: bool = False
    link: Callable[[str, str], str] | None = None
    hooks: Hooks[P] = field(default_factory=Hooks)

    def __post_init__(self) -> None:
        if faults := list(self._faults()):
            raise ValueError(f"Command {self.name!r}: {'; '.join(faults)}.")

    def _faults(self) -> Iterator[str]:
        if not NAME.fullmatch(self.name):
            yield NAME_RULE
        if not self.owner:
            yield "it needs an owner, who is told when it fails"
        if not isinstance(self.priority, Priority):
            yield "priority must be a leveling.Priority"
        if self.queue and (not NAME.fullmatch(self.queue) or self.queue == DEAD_QUEUE):
            yield f"its queue cannot be named {self.queue!r}: {NAME_RULE}, and not {DEAD_QUEUE!r}"
        for option in ("objective", "time_limit", "retention", "max_age", "heartbeat"):
            span = getattr(self, option)
            if span is None and option in ("max_age", "heartbeat"):
                continue
            if not isinstance(span, timedelta) or span <= timedelta():
                yield f"{option} must be a positive timedelta"
        for option in ("depth", "max_backlog", "attempts", "version"):
            if getattr(self, option) < 1:
                yield f"{option} must be at least 1"
        if not 1 <= self.size <= 5000:
            yield "size must be from 1 to 5,000"
        if self.secret and self.show_errors:
            yield "an error may quote the payload, so a secret command cannot show its errors"
        yield from callables.faults("its handler", self.handler, awaited=not self.transactional)
        yield from callables.faults("ordering", self.ordering, awaited=False)
        yield from callables.faults("link", self.link, awaited=False)
        if self.workflow and not self.transactional:
            yield "a workflow cannot call a dependency or be repeatable: give that to a step"
        elif self.batched and self.repeatable and not self.dependency:
            yield "a batch runs in one transaction or makes one call, so it needs a dependency"
        elif self.batched and self.heartbeat and self.size > 1:
            yield "long work runs one job at a time, so it cannot be a batch"
        if self.own_transaction and (self.batched or not self.transactional):
            yield "own_transaction is only for a plain command that changes the database"
        if self.heartbeat and self.transactional:
            yield "long work runs in no transaction, so it needs repeatable=True or a dependency"
        if self.sheddable and self.ordering:
            yield "ordered work cannot be shed, since that would leave gaps in its order"
        if self.debounce:
            yield from self._debounce_faults()
        if '"writeOnly": true' in json.dumps(self.schema.model_json_schema()):
            yield "a SecretStr would be stored as asterisks: use str, and declare secret=True"

    def _debounce_faults(self) -> Iterator[str]:
        if not callable(self.debounce):
            yield "debounce must be a function from the payload to a key"
        yield from callables.faults("debounce", self.debounce, awaited=False)
        quiet, most = self.debounce_for, self.debounce_at_most
        if not isinstance(quiet, timedelta) or quiet <= timedelta():
            yield "debounce_for must be a positive timedelta"
        elif most is not None and not (isinstance(most, timedelta) and most >= quiet):
            yield "debounce_at_most must be a timedelta, no shorter than debounce_for"
        if self.ordering or self.sheddable:
            yield "debounced work has an order of its own, so it cannot be ordered or sheddable"

    @property
    def longest_debounce(self) -> timedelta:
        return self.debounce_at_most or 10 * self.debounce_for

    @property
    def queue_name(self) -> str:
        return self.queue or str(self.priority)

    @property
    def transactional(self) -> bool:
        """It runs in the transaction that completes it, and so exactly once."""
        return not (self.dependency or self.repeatable)

    @property
    def guarded(self) -> bool:
        """Each call is recorded first, and is never repeated unless it is known to have failed."""
        return bool(self.dependency) and not self.repeatable

    @cached_property
    def awaited(self) -> bool:
        return inspect.iscoroutinefunction(self.handler)

    @property
    def calls_per_process(self) -> int:
        return AWAITED_PER_PROCESS if self.awaited else THREADS_PER_PROCESS

    @property
    def certain_calls_at_once(self) -> int:
        """What a plan can count on from one process, whatever the handler does."""
        if self.heartbeat or self.single_threaded:
            return 1
        return AWAITED_PER_PROCESS if self.awaited else CALLS_PER_PROCESS

    @property
    def call_size(self) -> int:
        """The most jobs in one call to its dependency."""
        if not self.batched:
            return 1
        return min(self.size, self.hooks.batch_size()) if self.hooks.batch_size else self.size

    @property
    def message_size(self) -> int:
        return 1 if self.heartbeat else self.size

    @property
    def silence_limit(self) -> timedelta:
        """How long a handler may go without a sign of life."""
        return self.heartbeat or self.time_limit

    @property
    def lease(self) -> timedelta:
        span = min(self.silence_limit, RENEWED_LEASE) if self.repeatable else self.silence_limit
        return STARTING_TIME + span + SETTLING_TIME

    @property
    def controlled_by(self) -> list[str]:
        """The names that pause this command."""
        return [self.name, self.queue_name, *([self.dependency.name] if self.dependency else [])]

    def dump(self, payload: P) -> str:
        if not isinstance(payload, self.schema):
            raise TypeError(
                f"{self.name} takes a {self.schema.__name__}, not a {type(payload).__name__}."
            )
        return payload.model_dump_json(by_alias=True, round_trip=True)

    def load(self, stored: str, version: int) -> P:
        if version < self.version and self.hooks.upgrade:
            stored = json.dumps(callables.run(self.hooks.upgrade, json.loads(stored), version))
        return self.schema.model_validate_json(stored, by_alias=True, by_name=True)

    def fingerprint(self, payload: P) -> str:
        canonical = _CANONICAL.encode(payload.model_dump(mode="json"))
        return hashlib.blake2b(canonical.encode(), digest_size=16).hexdigest()
