"""Counting the backlog, in one pass over the outbox."""

from collections.abc import Mapping
from datetime import timedelta

from leveling.domain.snapshot import Depth, TenantDepth
from leveling.domain.states import PARKED, Stage
from leveling.store.sql import as_json, run

LARGEST_TENANTS = 10


def count(depth_after: Mapping[str, timedelta]) -> tuple[dict[str, Depth], list[TenantDepth]]:
    """The depth of each command, and its largest tenants."""
    groups = run(
        """
        SELECT command, tenant, stage, count(*),
            count(*) FILTER (WHERE queued_at <= {now} - interval '1 second'
                * coalesce((%(depth_after)s::jsonb ->> command)::float, 0)),
            count(*) FILTER (WHERE expires_at <= {now}),
            date_part('epoch', {now} - min(queued_at)),
            date_part('epoch', {now} - min(queued_at) FILTER (WHERE failures = 0)),
            date_part('epoch', {now} - min(held_since) FILTER (WHERE running))
        FROM leveling_outbox GROUP BY command, tenant, stage
        """,
        depth_after=as_json({name: after.total_seconds() for name, after in depth_after.items()}),
    )
    depths: dict[str, Depth] = {}
    tenants: dict[str, dict[str, int]] = {}
    for command, tenant, stage, total, waited_long, overdue, age, first_try_age, run_time in groups:
        depth = depths.get(command) or depths.setdefault(command, Depth())
        setattr(depth, stage, getattr(depth, stage) + total)
        if stage in PARKED:
            continue
        shares = tenants.setdefault(command, {})
        shares[tenant] = shares.get(tenant, 0) + total
        depth.open += total
        depth.overdue += overdue
        depth.oldest_age = max(depth.oldest_age, age)
        # Work that is held back on purpose, or backing off, is no sign of too much load.
        if stage in (Stage.READY, Stage.DISPATCHED):
            depth.waited_long += waited_long
            depth.pressing_age = max(depth.pressing_age, first_try_age or 0)
            depth.longest_run = max(depth.longest_run, run_time or 0)
    return depths, [
        TenantDepth(command=command, tenant=tenant, open=shares[tenant])
        for command, shares in tenants.items()
        for tenant in sorted(shares, key=shares.__getitem__, reverse=True)[:LARGEST_TENANTS]
    ]


def keep_planner_informed(entries: int) -> None:
    """Autovacuum takes up to a minute to notice a burst, and joins go badly wrong meanwhile."""
    [(believed,)] = run("SELECT reltuples FROM pg_class WHERE oid = 'leveling_outbox'::regclass")
    if entries > 2000 + 20 * max(believed, 0):
        run("ANALYZE (SKIP_LOCKED) leveling_outbox (command, tenant, stage)")


def database_health() -> tuple[float, int]:
    """The age of the oldest transaction that holds back vacuum, and the connections to spare."""
    return run(
        """
        SELECT coalesce(date_part('epoch', statement_timestamp() - min(xact_start) FILTER (
                WHERE datname = current_database()
                    AND coalesce(backend_xmin, backend_xid) IS NOT NULL)), 0),
            current_setting('max_connections')::int
                - current_setting('superuser_reserved_connections')::int - count(datid)
        FROM pg_stat_activity WHERE backend_type IS DISTINCT FROM 'autovacuum worker'
        """
    )[0]
