"""Bring back the work of tenants that were held: one probe, or all of it a part at a time.

Withheld work is in no index that the relay polls. Its tenant's row says when to look again.
"""

import math
from datetime import datetime, timedelta
from uuid import UUID

from django.db.models import Count, Q, QuerySet

from leveling.core import registry
from leveling.core.dependency import Dependency
from leveling.db.sql import as_json, atomic, run_by_index
from leveling.dependencies import controls, tenants
from leveling.dependencies.controls import Controls
from leveling.models import OutboxEntry, TenantState
from leveling.outbox import transitions
from leveling.outbox.entries import moment
from leveling.relay.selection import PROBED_DEPTH
from leveling.relay.tenant_windows import share_of_trouble

TENANTS_AT_ONCE = 100
PART = 2000
PART_UNDER_A_LIMIT = 200
NEXT_PART = timedelta(seconds=0.1)
LOOK_AGAIN = timedelta(seconds=5)

PROBES_A_SECOND = 20
PROBE_EVERY = 0.25


class Withheld:
    def __init__(self) -> None:
        self._probed_at: dict[str, float] = {}

    def review(self) -> bool:
        """Returns whether any tenant is due."""
        due = _due()
        for name, checks, probes, now in due:
            if checks:
                _check(name, moment(now), NEXT_PART)
            if probes and (since := now - self._probed_at.get(name, 0)) >= PROBE_EVERY:
                self._probe(name, since, moment(now))
        return bool(due)

    def _probe(self, name: str, since_last: float, now: datetime) -> None:
        """However many tenants are down, their probes take a small part of the limits."""
        decided = controls.load()
        dependency = decided.limits(registry.dependencies().get(name) or Dependency(name))
        if not dependency.per_tenant:
            return _close_breakers(name, now)
        rate = min(PROBES_A_SECOND, (dependency.per_second or math.inf) / 20)
        if most := int(min(rate * since_last, max(1, rate / 2))):
            self._probed_at[name] = now.timestamp()
            _send_probes(dependency, most, decided, now)
        return None


def release_due() -> None:
    """For `drain`, which knows no breaker and so sends no probe."""
    for name, checks, _, now in _due():
        if checks:
            _check(name, moment(now), timedelta())


def _due() -> list[tuple[str, bool, bool, float]]:
    """Names with a tenant to check or to probe, and the time."""
    return run_by_index(
        """
        SELECT wanted, checks, probes, date_part('epoch', {now})
        FROM unnest(%(names)s::text[]) AS wanted, LATERAL (SELECT
                (SELECT min(check_at) FROM leveling_tenantstate WHERE name = wanted) <= {now},
                (SELECT min(probe_at) FROM leveling_tenantstate WHERE name = wanted) <= {now}
                OFFSET 0) AS due(checks, probes)
        WHERE checks OR probes
        """,
        names=registry.controllable_names(),
    )


@atomic(seconds=10)
def _check(name: str, now: datetime, between_parts: timedelta) -> None:
    due = _lock(
        TenantState.objects.filter(name=name, check_at__lte=now), "check_at", TENANTS_AT_ONCE
    )
    entries = OutboxEntry.objects.filter(pk__in=[s.probe_id for s in due if s.probe_id])
    under_way = set(entries.exclude(epoch=None).values_list("pk", flat=True))
    for state in due:
        if state.probe_id in under_way:
            state.check_at = now + LOOK_AGAIN
        else:
            # If it had a probe, that has ended with no call, or has not been sent.
            state.probe_id = None
            state.schedule(now)
    _release([state for state in due if state.check_at == now], name, now, between_parts)
    tenants.store(due)


def _release(due: list[TenantState], name: str, now: datetime, pause: timedelta) -> None:
    """In parts, so that a tenant that is soon held again has little to withhold again."""
    commands = [registry.commands[each] for each in registry.under(name)]
    names = {each for command in commands for each in command.controlled_by}
    states = list(tenants.find(names, [state.tenant for state in due]))
    unfinished: set[str] = set()
    for command in commands:
        held = {
            state.tenant
            for state in states
            if state.name in command.controlled_by
            and state.withholds_from(command.priority, now) is not None
        }
        limited = command.dependency and command.dependency.per_tenant
        if free := [state.tenant for state in due if state.tenant not in held]:
            part = PART_UNDER_A_LIMIT if limited else max(1, PART // len(free))
            transitions.release_withheld(command.name, free, part)
            unfinished.update(_still_withheld(command.name, free))
    for state in due:
        state.waited_at = now
        reserved = state.reserved_until and state.reserved_until > now
        state.check_at = state.reserved_until if reserved else None
        if state.tenant in unfinished:
            state.check_at = now + pause


@atomic(seconds=10)
def _send_probes(dependency: Dependency, most: int, decided: Controls, now: datetime) -> None:
    states = TenantState.objects.filter(name=dependency.name)
    slow = Q(slow_seconds__isnull=False)
    probing = states.filter(check_at__isnull=False, probe_id__isnull=False).aggregate(
        slow=Count("pk", filter=slow), quick=Count("pk", filter=~slow)
    )
    # Tenants that hang are probed apart, so that they do not delay the probes of the others.
    share, waiting = share_of_trouble(dependency.concurrency), states.filter(probe_at__lte=now)
    # Their share is in use all the time, and so is lost to the healthy ones.
    hanging = max(1, dependency.concurrency // 50) - probing["slow"]
    due = _lock(waiting.filter(slow), "probe_at", min(-(-most // 2), hanging))
    due += _lock(waiting.filter(~slow), "probe_at", min(most, share - probing["quick"]))
    probes, paused = _choose_probes(dependency.name, [state.tenant for state in due], decided)
    transitions.release_probes(probes.values())
    for state in due:
        state.probe_at, state.probe_id = None, probes.get(state.tenant)
        if state.probe_id or state.tenant in paused:
            state.check_at = now + LOOK_AGAIN
    tenants.store(due)


@atomic(seconds=10)
def _close_breakers(name: str, now: datetime) -> None:
    """The code no longer has limits for each tenant, so no success would ever close them."""
    waiting = TenantState.objects.filter(name=name, probe_at__lte=now)
    for state in (due := _lock(waiting, "probe_at", TENANTS_AT_ONCE)):
        state.end_failures()
        state.schedule(now)
    tenants.store(due)


def _choose_probes(
    name: str, due: list[str], decided: Controls
) -> tuple[dict[str, UUID], set[str]]:
    """Each tenant's item that has failed least, and the tenants of which some work is paused."""
    commands = [registry.commands[each] for each in registry.under(name)]
    names = {each for command in commands for each in command.controlled_by}
    pauses = set(tenants.find(names, due).exclude(paused_at=None).values_list("name", "tenant"))
    lines, paused = [], set()
    for tenant in due:
        for command in commands:
            if decided.pauses(command) or any((n, tenant) in pauses for n in command.controlled_by):
                paused.add(tenant)
            else:
                lines.append({"name": command.name, "who": tenant, "rank": command.priority.rank})
    line = f"""SELECT operation_id, failures, queued_at FROM leveling_outbox
               WHERE {transitions.WITHHELD} AND command = name AND tenant = who
               ORDER BY queued_at"""
    probes = run_by_index(
        f"""
        SELECT DISTINCT ON (who) who, operation_id
        FROM json_to_recordset(%(lines)s) AS lines(name text, who text, rank int),
            LATERAL (({line} LIMIT %(depth)s) UNION ALL ({line} DESC LIMIT %(depth)s)) AS ends
        ORDER BY who, failures, rank, random()
        """,
        lines=as_json(lines),
        depth=PROBED_DEPTH,
    )
    return dict(probes), paused


def _still_withheld(command: str, among: list[str]) -> list[str]:
    found = run_by_index(
        f"""SELECT who FROM unnest(%(tenants)s::text[]) AS who, LATERAL (
                SELECT FROM leveling_outbox
                WHERE {transitions.WITHHELD} AND command = %(command)s AND tenant = who
                ORDER BY queued_at LIMIT 1) AS oldest""",
        command=command,
        tenants=among,
    )
    return [tenant for (tenant,) in found]


def _lock(states: QuerySet[TenantState], order: str, most: int) -> list[TenantState]:
    return list(states.order_by(order).select_for_update(skip_locked=True)[: max(0, most)])
