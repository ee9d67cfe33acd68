"""What a worker may do with the entries of one message. Every statement names the epoch."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from uuid import UUID

from leveling.domain.entry import Entry
from leveling.store.sql import as_array, as_json, run_by_index

HELD = "epoch = %(epoch)s"
"""The fence. Whatever takes work from a worker changes its epoch, so a stale one matches no row."""

UNHELD = "epoch = NULL, worker = '', running = false, held_since = NULL, lease_until = NULL"

ENTRIES = """
    entry.operation_id, entry.command, entry.tenant, entry.ordering_key, entry.attempts,
    entry.failures, entry.solo, entry.in_doubt, entry.asked, entry.prepared, entry.applied,
    entry.first_called_at, entry.expires_at, entry.stop_requested, operation.*
    FROM entry, LATERAL (
        SELECT key, reference, payload, version, received_at, traceparent
        FROM leveling_operation WHERE id = entry.operation_id LIMIT 1
    ) AS operation
"""
"""The columns of an Entry, from a common table expression named `entry`."""


def claim(
    command: str, epoch: UUID, *, worker: str, lease: timedelta, running: bool
) -> tuple[list[Entry], datetime | None]:
    """Take a message's entries, oldest first. A second delivery of it finds none."""
    rows = run_by_index(
        f"""
        WITH entry AS (
            UPDATE leveling_outbox
            SET worker = %(worker)s, running = %(running)s, held_since = {{now}},
                lease_until = {{now}} + %(lease)s
            WHERE {HELD} AND command = %(command)s AND worker = ''
            RETURNING *
        )
        SELECT entry.held_since, {ENTRIES} ORDER BY entry.queued_at
        """,
        command=command,
        epoch=epoch,
        worker=worker,
        lease=lease,
        running=running,
    )
    return [Entry._make(row[1:]) for row in rows], rows[0][0] if rows else None


def mark_calling(epoch: UUID, prepared: Mapping[UUID, str | None], lease: timedelta) -> set[UUID]:
    """Record that these calls are about to be made. Returns those that still may be."""
    marked = run_by_index(
        f"""
        UPDATE leveling_outbox
        SET running = true, in_doubt = true, first_called_at = coalesce(first_called_at, {{now}}),
            prepared = %(prepared)s::jsonb ->> operation_id::text,
            held_since = {{now}}, lease_until = {{now}} + %(lease)s
        WHERE operation_id = ANY(%(ids)s::uuid[]) AND {HELD}
        RETURNING operation_id
        """,
        epoch=epoch,
        ids=as_array(prepared),
        prepared=as_json(prepared),
        lease=lease,
    )
    return {id for (id,) in marked}


def renew(epoch: UUID, id: UUID, lease: timedelta, progress: float | None) -> bool | None:
    """Extend a lease. Returns whether the work was asked to stop, or None if the lease is lost."""
    renewed = run_by_index(
        f"""
        UPDATE leveling_outbox
        SET held_since = {{now}}, lease_until = {{now}} + %(lease)s,
            progress = coalesce(%(progress)s, progress)
        WHERE operation_id = %(id)s AND {HELD} RETURNING stop_requested
        """,
        epoch=epoch,
        id=id,
        lease=lease,
        progress=progress,
    )
    return renewed[0][0] if renewed else None


def hand_back(epoch: UUID, ids: Iterable[UUID]) -> None:
    """Return entries that were never started to their old place in line."""
    run_by_index(
        f"""
        UPDATE leveling_outbox SET stage = 'ready', {UNHELD}
        WHERE operation_id = ANY(%(ids)s::uuid[]) AND {HELD}
        """,
        epoch=epoch,
        ids=as_array(ids),
    )
