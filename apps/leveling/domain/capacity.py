"""How many workers a load needs."""

import math
from dataclasses import dataclass
from typing import Any

from leveling.domain.declaration import Declaration
from leveling.domain.snapshot import CommandState, DependencyState
from leveling.domain.windows import ASSUMED_LATENCY, LANES, throughput

USABLE = 0.75


@dataclass(frozen=True)
class Plan:
    required_rate: float
    workers: int
    downstream_limit: float
    feasible: bool


def plan(
    *,
    burst: float,
    backlog: float,
    within: float,
    worker_rate: float,
    usable: float = USABLE,
    limit: float | None = None,
) -> Plan:
    """Size a pool for a burst. It is not feasible if the dependency's `limit` is too low."""
    if not all(map(math.isfinite, (burst, backlog, within, worker_rate))):
        raise ValueError("Every figure must be a finite number.")
    if min(burst, backlog) < 0:
        raise ValueError("The burst and the backlog cannot be negative.")
    if min(within, worker_rate) <= 0:
        raise ValueError("The time and the worker's rate must be above zero.")
    if not 0 < usable <= 1:
        raise ValueError("The usable share must be above 0 and at most 1, such as 0.75.")
    required = (burst + backlog) / within
    workers = math.ceil(round(required / (worker_rate * usable), 9))
    return Plan(
        required, workers, workers * worker_rate * usable, limit is None or required <= limit
    )


def processes_needed(
    command: Declaration[Any], state: CommandState, dependency: DependencyState | None, aim: float
) -> float:
    """Worker processes that keep up with arrivals and clear the backlog by the age of `aim`."""
    if state.paused or (dependency and dependency.breaker != "closed"):
        return 0
    waiting = state.depth.ready + state.depth.dispatched
    if command.heartbeat and dependency:
        return min(waiting, dependency.concurrency)
    time_left = max(aim - state.depth.pressing_age, aim / 10)
    rate = state.rates.arrivals + waiting / time_left
    if dependency:
        latency = dependency.latency or ASSUMED_LATENCY
        return min(rate, throughput(dependency)) * latency / LANES / USABLE
    return rate * (state.rates.service_time or 0) / USABLE
