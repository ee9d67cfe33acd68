"""How much of each tenant's work may be with the broker and the workers at once."""

import math
import random
from collections.abc import Mapping
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID

from redis import RedisError

from leveling.core import registry
from leveling.core.declaration import Declaration
from leveling.core.dependency import Dependency
from leveling.core.snapshot import ASSUMED_LATENCY, DependencyState
from leveling.db import clock
from leveling.db.sql import atomic, run_by_index
from leveling.dependencies import tenant_gate, tenants
from leveling.dependencies.tenant_gate import Ask
from leveling.models import TenantState
from leveling.outbox import transitions
from leveling.outbox.transitions import Withholding

MOST_WITHHELD_AT_ONCE = 5000

AHEAD_SECONDS = 0.25
"""This much of a tenant's quick calls is sent ahead, to last until the relay's next pass."""

SOON_SECONDS = 0.1
"""A worker waits at most about this long for a tenant's rate. The rest waits in PostgreSQL."""

STALLED = timedelta(seconds=1)


class InFlight(NamedTuple):
    items: int = 0
    stalled: bool = False
    kind: str = "well"
    """Or else "failing", "slow" or "probe"."""


class TenantWindows:
    """Use it under the dispatch lock. With no `state`, only pauses and holds apply."""

    def __init__(self, command: Declaration[Any], state: DependencyState | None) -> None:
        self.command = command
        self.state = state
        self.at_own_limit: set[str] = set()
        self._passed_over: set[TenantState] = set()

    def __call__(self, oldest: Mapping[str, UUID]) -> dict[str, float]:
        """The room of those tenants that have any. The work of a held tenant leaves the line."""
        closed = {state.tenant for state in self._passed_over}
        offering = [tenant for tenant in oldest if tenant not in closed]
        states = list(tenants.find(self.command.controlled_by, offering)) if offering else []
        held = self._rooms_of_held(states, oldest, clock.read()) if states else {}
        rooms = dict.fromkeys((tenant for tenant in offering if tenant not in held), math.inf)
        dependency = self.command.dependency
        if rooms and dependency and dependency.per_tenant and self.state:
            own = {s.tenant: s for s in states if s.name == dependency.name and s.tenant in rooms}
            rooms = self._rooms(dependency, self.state, list(rooms), own)
        return {tenant: room for tenant, room in (rooms | held).items() if room > 0}

    def withhold_passed_over(self) -> None:
        if self._passed_over:
            with atomic(seconds=10):
                self._withhold(self._passed_over, clock.read())

    def _rooms_of_held(
        self, states: list[TenantState], oldest: Mapping[str, UUID], now: datetime
    ) -> dict[str, int]:
        """None, but for a probe. Work is moved now only if it may be in the way of other work."""
        priority, closed, probing, mixed = self.command.priority, set(), set(), set()
        for state in states:
            least = state.withholds_from(priority, now)
            if least == 0 and (not state.probe_id or state.stops(priority, now)):
                closed.add(state)
            elif least == 0 and state.probe_id == oldest[state.tenant]:
                probing.add(state.tenant)
            elif least is not None:
                mixed.add(state)
        self._passed_over |= closed
        rooms = dict.fromkeys(probing, 1) | (self._withhold(mixed, now) if mixed else {})
        return rooms | {state.tenant: 0 for state in closed}

    def _withhold(self, holding: set[TenantState], now: datetime) -> dict[str, int]:
        """Returns the room of those tenants that are still held."""
        priority = self.command.priority
        # A row that a worker is changing is left for the next pass.
        rows = TenantState.objects.filter(pk__in=[state.pk for state in holding])
        locked = list(rows.select_for_update(skip_locked=True))
        rules = [
            Withholding(state.tenant, least, None if state.stops(priority, now) else state.probe_id)
            for state in locked
            if (least := state.withholds_from(priority, now)) is not None
        ]
        moved = transitions.withhold(self.command.name, rules, MOST_WITHHELD_AT_ONCE)
        unscheduled = [s for s in locked if not (s.paused_at or s.check_at or s.probe_at)]
        for state in unscheduled:
            state.schedule(now)
        tenants.store(unscheduled)
        if moved == MOST_WITHHELD_AT_ONCE:
            return {state.tenant: 0 for state in holding}
        skipped = {state.tenant: 0 for state in holding - set(locked)}
        closed = {rule.tenant: 0 for rule in rules if not (rule.failures or rule.probe)}
        probing = {rule.tenant: 1 for rule in rules if rule.probe and not rule.failures}
        return probing | closed | skipped

    def _rooms(
        self,
        dependency: Dependency,
        state: DependencyState,
        offering: list[str],
        own: dict[str, TenantState],
    ) -> dict[str, float]:
        in_flight = _in_flight(dependency.name)
        asks = [Ask(tenant, first=SOON_SECONDS) for tenant in offering]
        try:
            _, uses = tenant_gate.run("inspect", dependency.name, asks)
        except RedisError:
            return {}
        slow = {tenant: each.slow_seconds for tenant, each in own.items() if each.slow_seconds}
        # A call may be for a batch.
        items = self.command.call_size
        rooms: dict[str, float] = {}
        for tenant, (calling, started) in zip(offering, uses, strict=True):
            limit = tenants.limit_of(dependency, own.get(tenant))
            sent = in_flight.get(tenant, InFlight())
            at_once = limit.concurrency or state.concurrency
            quick = not (sent.stalled or tenant in slow)
            ahead = quick * at_once * AHEAD_SECONDS / (state.latency or ASSUMED_LATENCY)
            by_rate = math.ceil(limit.per_second) - started if limit.per_second else math.inf
            calls = min(at_once + int(ahead), by_rate + calling)
            if tenant in slow and own[tenant].failing_since:
                # It may be down. Another call would keep a permit for long, and show nothing more.
                calls = min(calls, 1)
            rooms[tenant] = calls * items - max(sent.items, calling * items)
            if by_rate <= 0 or calling >= (limit.concurrency or math.inf):
                self.at_own_limit.add(tenant)

        # When many begin to fail at once, their calls must not fill every message.
        failing = [t for t, each in own.items() if each.failing_since and t not in slow]
        half = max(1, state.concurrency // 2) * items
        _share(rooms, failing, half - _sent(in_flight, "failing"), items)
        if state.latency and not self.command.heartbeat:
            # Each of their calls keeps a permit for long, so they get what the others can spare.
            least = share_of_trouble(state.concurrency) * items
            lent = state.concurrency - max(1, state.concurrency // 4)
            spare = lent * items - 2 * _sent(in_flight, "well")
            _share(rooms, list(slow), max(least, spare) - _sent(in_flight, "slow"), items)
            self.at_own_limit.update(slow)
        return rooms


def where_needed(
    commands: list[Declaration[Any]], states: Mapping[str, DependencyState]
) -> dict[str, TenantWindows]:
    """For the commands that have limits for each tenant, or a tenant that is paused."""
    paused = tenants.with_pauses({name for each in commands for name in each.controlled_by})
    return {
        each.name: TenantWindows(
            each, states.get(each.dependency.name) if each.dependency else None
        )
        for each in commands
        if paused.intersection(each.controlled_by)
        or (each.dependency and each.dependency.per_tenant)
    }


def share_of_trouble(concurrency: int) -> int:
    """The calls at once for each kind of tenant in trouble, while others want them."""
    return max(1, concurrency // 20)


def _share(rooms: dict[str, float], among: list[str], left: int, least: int) -> None:
    """Cut the rooms of these tenants, so that they add up to no more than is left."""
    part = max(least, left // max(1, len(among)))
    for tenant in random.sample(among, len(among)):
        rooms[tenant] = max(0, min(rooms[tenant], part, left))
        left -= int(rooms[tenant])


def _sent(in_flight: dict[str, InFlight], kind: str) -> int:
    return sum(sent.items for sent in in_flight.values() if sent.kind == kind)


def _in_flight(dependency: str) -> dict[str, InFlight]:
    rows = run_by_index(
        """
        SELECT tenant, items, stalled, coalesce((
            SELECT CASE WHEN probe_id IS NOT NULL THEN 'probe'
                WHEN slow_seconds IS NOT NULL THEN 'slow'
                WHEN failing_since IS NOT NULL THEN 'failing' END
            FROM leveling_tenantstate AS state
            WHERE state.tenant = sent.tenant AND name = %(dependency)s), 'well')
        FROM (
            SELECT tenant, count(*) AS items,
                bool_or(held_since < {now} - %(stalled)s OR epoch = detached_epoch) AS stalled
            FROM leveling_outbox WHERE epoch IS NOT NULL AND command = ANY(%(commands)s::text[])
            GROUP BY tenant) AS sent
        """,
        dependency=dependency,
        commands=registry.under(dependency),
        stalled=STALLED,
    )
    return {tenant: InFlight(*rest) for tenant, *rest in rows}
