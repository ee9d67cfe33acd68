"""Whether one more command may come in."""

import math
import random
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import timedelta
from enum import IntEnum
from typing import Any, NamedTuple

from leveling.core.declaration import Declaration
from leveling.core.snapshot import CommandState, Snapshot
from leveling.core.states import Stage
from leveling.core.submission import Refused

SHEDDABLE_SHARE = 0.5
"""How much of the total bound sheddable work may fill, so that it never crowds out the rest."""

LARGEST_TENANTS = 10
"""Only so many are counted in a snapshot."""

SHORT_DELAY = timedelta(minutes=5)

_UNMEASURED = CommandState()


@dataclass(frozen=True)
class Bounds:
    backlog: int
    delayed: int
    tenant_share: float
    tenant_per_minute: int


class Delay(IntEnum):
    NONE = 0
    SHORT = 1
    """It will meet the present backlog, so the bounds of that apply to it too."""
    LONG = 2


_LONG = Delay.LONG


class Arrival(NamedTuple):
    tenant: str
    delay: Delay = Delay.NONE


@dataclass
class Load:
    """The backlog at the last snapshot, plus what this process has accepted since."""

    states: dict[str, CommandState] = field(default_factory=dict)
    by_command: Counter[str] = field(default_factory=Counter)
    by_tenant: Counter[tuple[str, str]] = field(default_factory=Counter)
    this_minute: Counter[str] = field(default_factory=Counter)
    with_delayed: int = 0
    with_delayed_by_tenant: Counter[str] = field(default_factory=Counter)

    def reset_to(self, snapshot: Snapshot) -> None:
        self.states = snapshot.commands
        self.by_command = Counter({name: s.depth.open for name, s in self.states.items()})
        self.by_tenant = Counter({(t.command, t.tenant): t.open for t in snapshot.tenants})
        self.with_delayed = snapshot.with_delayed
        self.with_delayed_by_tenant = Counter(snapshot.with_delayed_by_tenant)

    def add(self, command: str, arrivals: Mapping[Arrival, int], sign: int = 1) -> None:
        for (tenant, delay), count in arrivals.items():
            if delay is not _LONG:
                self.by_command[command] += sign * count
                self.by_tenant[command, tenant] += sign * count
            if delay:
                self.with_delayed += sign * count
                self.with_delayed_by_tenant[tenant] += sign * count
            self.this_minute[tenant] += sign * count


def admit(
    command: Declaration[Any], arrival: Arrival, load: Load, bounds: Bounds, second: int
) -> Stage | Refused:
    """Decide on one command, in the given second of the minute."""
    tenant, delay = arrival
    state = load.states.get(command.name, _UNMEASURED)
    if delay is not _LONG and (refusal := _no_room(command, tenant, state, load, bounds)):
        return refusal

    if load.this_minute[tenant] >= bounds.tenant_per_minute:
        detail = f"You may submit {bounds.tenant_per_minute:,} commands a minute."
        return Refused(429, "Too many requests", detail, 60 - second)

    if delay:
        return _no_room_for_delayed(tenant, load, bounds) or Stage.SCHEDULED

    if command.sheddable and random.random() < state.shed_share:
        detail = "More urgent work is running late, so this kind is being turned away."
        return Refused(503, "Shedding load", detail, _time_to_recover(load))
    return Stage.DEFERRED if command.sheddable and state.deferring else Stage.READY


def over_backlog(command: Declaration[Any], load: Load, bound: int) -> float:
    """Negative while there is room for more of this command."""
    room = bound * (SHEDDABLE_SHARE if command.sheddable else 1)
    return max(load.by_command.total() - room, load.by_command[command.name] - command.max_backlog)


def held_work_is_full(command: Declaration[Any], own: int, of_all: int, bounds: Bounds) -> bool:
    """However many tenants are held, together they get one tenant's share.

    That is of the command's bound, and of the part of the total that sheddable work may use.
    """
    fullest = max(own / command.max_backlog, of_all / (bounds.backlog * SHEDDABLE_SHARE))
    return fullest >= bounds.tenant_share


def _no_room(
    command: Declaration[Any], tenant: str, state: CommandState, load: Load, bounds: Bounds
) -> Refused | None:
    if (excess := over_backlog(command, load, bounds.backlog)) >= 0:
        detail = "Too much work is waiting to take any more."
        return Refused(503, "Backlog full", detail, _time_to_clear(excess, state))

    excess = load.by_tenant[command.name, tenant] - command.max_backlog * bounds.tenant_share
    if tenant and excess >= 0:
        detail = "You have too much work waiting. Try again when some of it is done."
        return Refused(429, "Share of the backlog used", detail, _time_to_clear(excess, state))

    if tenant and tenant in state.refused_tenants:
        detail = "Your earlier work is held up, and there is no room for more work that must wait."
        return Refused(429, "Share of the backlog used", detail, _retry_after(None))
    return None


def _no_room_for_delayed(tenant: str, load: Load, bounds: Bounds) -> Refused | None:
    if load.with_delayed >= bounds.delayed:
        detail = "Too much work is scheduled to take any more."
        return Refused(503, "Too much scheduled", detail, _retry_after(None))
    if tenant and load.with_delayed_by_tenant[tenant] >= bounds.delayed * bounds.tenant_share:
        detail = "You have too much work scheduled. Cancel some, or wait until some is done."
        return Refused(429, "Too much scheduled", detail, _retry_after(None))
    return None


def _time_to_clear(excess: float, state: CommandState) -> int:
    rate = state.rates.completions
    return _retry_after((excess + 1) / rate if rate else None)


def _time_to_recover(load: Load) -> int:
    times = [s.time_to_drain for s in load.states.values() if s.pressure.shed_share]
    return max(map(_retry_after, times), default=_retry_after(None))


def _retry_after(estimate: float | None) -> int:
    # No sooner than the next snapshot, since only that can change the answer.
    return 60 if estimate is None else min(max(math.ceil(estimate), 3), 600)
