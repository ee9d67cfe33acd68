"""One measurement of the whole system. Ages and durations are seconds, rates are per second."""

import math
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from leveling.core.pressure import Pressure
from leveling.core.states import Priority

ASSUMED_LATENCY = 0.1
CALL_RATE_SECONDS = 5
"""The time over which a dependency's calls a second are counted."""


class Depth(BaseModel):
    """A command's unfinished work. `open` is all of it but the dead and the unknown."""

    open: int = 0
    ready: int = 0
    dispatched: int = 0
    scheduled: int = 0
    deferred: int = 0
    blocked: int = 0
    dead: int = 0
    unknown: int = 0
    held: int = 0
    """The open work of tenants that are paused, down or throttled. It has no age."""
    waited_long: int = 0
    overdue: int = 0
    oldest_age: float = 0
    pressing_age: float = 0
    longest_run: float = 0


class Rates(BaseModel):
    arrivals: float = 0
    completions: float = 0
    failures: float = 0
    service_time: float | None = None


class CommandState(BaseModel):
    declared: bool = True
    paused: bool = False
    depth: Depth = Depth()
    rates: Rates = Rates()
    pressure: Pressure = Pressure()
    deferring: bool = False
    shed_share: float = 0
    refused_tenants: frozenset[str] = frozenset()
    """Its held tenants, while there is no more room for held work."""

    @property
    def time_to_drain(self) -> float | None:
        """None while the backlog is not shrinking."""
        if not self.depth.open:
            return 0
        gain = self.rates.completions - self.rates.arrivals
        return self.depth.open / gain if gain > 0 else None


class QuotaState(BaseModel):
    """The calls that a dependency's quotas still allow, and the seconds until they allow one."""

    left: int
    left_for_urgent: int
    wait: float


class DependencyState(BaseModel):
    per_second: float | None
    concurrency: int
    reachable: bool = True
    refusal: str = ""
    """The error with which Redis answers the limiter's script."""
    paused: bool = False
    breaker: Literal["closed", "open", "probing"] = "closed"
    probes_only: bool = False
    failing_for: float = 0
    held_for: float = 0
    allowed_concurrency: int = 1
    in_flight: int = 0
    calls_per_second: float = 0
    latency: float | None = None
    saturated: bool = False
    quota: QuotaState | None = None
    tenants_down: int = 0

    def quota_left(self, priority: Priority) -> float:
        if self.quota is None:
            return math.inf
        return self.quota.left_for_urgent if priority == Priority.HIGH else self.quota.left


class QueueState(BaseModel):
    paused: bool = False
    workers: int = 0
    wanted: int = 0
    capped: bool = False


class TenantDepth(BaseModel):
    command: str
    tenant: str
    open: int


class Snapshot(BaseModel):
    taken_at: datetime
    commands: dict[str, CommandState] = {}
    queues: dict[str, QueueState] = {}
    dependencies: dict[str, DependencyState] = {}
    tenants: list[TenantDepth] = []
    with_delayed: int = 0
    """An estimate of the backlog and the delayed work together. It is 0 far below their bound."""
    with_delayed_by_tenant: dict[str, int] = {}
    foreign_dead_letters: int = 0
    oldest_transaction: float = 0
    spare_connections: int = 0

    @property
    def open(self) -> int:
        return sum(state.depth.open for state in self.commands.values())

    @property
    def dead(self) -> int:
        return self.foreign_dead_letters + sum(s.depth.dead for s in self.commands.values())

    @property
    def unknown(self) -> int:
        return sum(state.depth.unknown for state in self.commands.values())

    @property
    def oldest_age(self) -> float:
        return max((state.depth.oldest_age for state in self.commands.values()), default=0)


def throughput(state: DependencyState) -> float:
    """The calls a second that a dependency's limits allow."""
    return min(state.per_second or math.inf, state.concurrency / (state.latency or ASSUMED_LATENCY))
