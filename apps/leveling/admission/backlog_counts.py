"""Counting the backlog, without reading the work that waits for a later time."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from datetime import timedelta
from typing import NamedTuple

from leveling.admission import delayed_counts
from leveling.admission.bounds import LARGEST_TENANTS, Bounds, held_work_is_full
from leveling.conf import config
from leveling.core import registry
from leveling.core.snapshot import CommandState, Depth, Snapshot, TenantDepth
from leveling.core.states import PARKED, Stage
from leveling.db import clock
from leveling.db.sql import as_json, run_by_index

OWN_WAIT_SECONDS = 15
"""The relay notes more often than this that a tenant is at its own limit."""

FAR_BEHIND_SECONDS = 600
"""Work that has waited this long at its tenant's own limit takes room like work that is held."""

BACKLOG = " UNION ALL ".join(
    f"""SELECT operation_id, command, tenant, {stage} AS stage, queued_at, expires_at, failures,
        held_since, running, in_doubt, applied FROM leveling_outbox WHERE {condition}"""
    # Each condition has an index of its own.
    for stage, condition in (
        ("stage", "stage = 'ready'"),
        ("stage", "epoch IS NOT NULL"),
        ("stage", "position IS NOT NULL AND stage = 'blocked'"),
        ("stage", "stage IN ('deferred', 'dead', 'unknown')"),
        # With `=`, stale statistics could choose the index that also has all delayed work.
        ("stage", "stage LIKE 'scheduled%%' AND due_at > queued_at"),
        # Due, and not yet released by the relay.
        ("'ready'", "stage = 'scheduled' AND due_at <= {now} AND due_at <= queued_at"),
    )
)


class Counts(NamedTuple):
    depths: dict[str, Depth]
    largest_tenants: list[TenantDepth]
    held: dict[str, Counter[str]]
    """By command and tenant."""


def bounds() -> Bounds:
    given = config()
    return Bounds(given.max_backlog, given.max_delayed, given.tenant_share, given.tenant_per_minute)


def snapshot() -> Snapshot:
    """With the counts, and nothing else."""
    declared, limits = registry.commands, bounds()
    depths, tenants, held = count({name: c.depth_after for name, c in declared.items()})
    states = {
        name: CommandState(depth=depths.get(name, Depth()), declared=name in declared)
        for name in sorted({*declared, *depths})
    }
    all_held = sum(each.total() for each in held.values())
    for name in held.keys() & declared.keys():
        if held_work_is_full(declared[name], held[name].total(), all_held, limits):
            states[name].refused_tenants = frozenset(held[name])
    total, by_tenant = delayed_counts.estimate(limits.delayed * limits.tenant_share)
    return Snapshot(
        taken_at=clock.read(),
        commands=states,
        tenants=tenants,
        with_delayed=total,
        with_delayed_by_tenant=by_tenant,
    )


def count(depth_after: Mapping[str, timedelta]) -> Counts:
    groups = run_by_index(
        f"""
        SELECT command, tenant, stage, count(*),
            count(*) FILTER (WHERE queued_at <= {{now}} - interval '1 second'
                * coalesce((%(depth_after)s::jsonb ->> command)::float, 0)),
            count(*) FILTER (WHERE expires_at <= {{now}}),
            date_part('epoch', {{now}} - min(queued_at)),
            date_part('epoch', {{now}} - min(queued_at) FILTER (WHERE failures = 0)),
            date_part('epoch', {{now}} - min(held_since) FILTER (WHERE running))
        FROM ({BACKLOG}) AS backlog GROUP BY command, tenant, stage
        """,
        depth_after=as_json({name: after.total_seconds() for name, after in depth_after.items()}),
    )
    free_for = _free_for({tenant for _, tenant, *_ in groups})
    depths: dict[str, Depth] = {}
    tenants: dict[str, dict[str, int]] = {}
    held: dict[str, Counter[str]] = defaultdict(Counter)
    for command, tenant, stage, total, waited_long, overdue, age, first_try_age, run_time in groups:
        depth = depths.get(command) or depths.setdefault(command, Depth())
        setattr(depth, stage, getattr(depth, stage) + total)
        if stage in PARKED:
            continue
        shares = tenants.setdefault(command, {})
        shares[tenant] = shares.get(tenant, 0) + total
        depth.open += total
        depth.overdue += overdue
        free = free_for.get((command, tenant), math.inf)
        depth.held += 0 if free else total
        if not free or (free <= OWN_WAIT_SECONDS and age > FAR_BEHIND_SECONDS):
            held[command][tenant] += total
        depth.oldest_age = max(depth.oldest_age, min(age, free))
        # Work that is held back on purpose, or backing off, is no sign of too much load.
        if stage in (Stage.READY, Stage.DISPATCHED):
            depth.waited_long += waited_long if free > OWN_WAIT_SECONDS else 0
            depth.pressing_age = max(depth.pressing_age, min(first_try_age or 0, free))
            depth.longest_run = max(depth.longest_run, run_time or 0)
    largest = [
        TenantDepth(command=command, tenant=tenant, open=shares[tenant])
        for command, shares in tenants.items()
        for tenant in sorted(shares, key=shares.__getitem__, reverse=True)[:LARGEST_TENANTS]
    ]
    return Counts(depths, largest, held)


def _free_for(tenants: Collection[str]) -> dict[tuple[str, str], float]:
    """By command and tenant: the seconds since its work waited for a reason of the tenant's own."""
    states = run_by_index(
        """SELECT name, tenant, CASE
               WHEN coalesce(paused_at, open_until) IS NOT NULL
                   OR greatest(held_until, reserved_until) > {now} THEN 0
               ELSE date_part('epoch', {now} - waited_at) END
           FROM leveling_tenantstate WHERE tenant = ANY(%(tenants)s::text[])""",
        tenants=list(tenants),
    )
    commands = {name: registry.under(name) for name in {name for name, *_ in states}}
    free_for: dict[tuple[str, str], float] = {}
    for name, tenant, seconds in states:
        for command in commands[name]:
            free_for[command, tenant] = min(seconds, free_for.get((command, tenant), math.inf))
    return free_for
