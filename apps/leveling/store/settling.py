"""Storing how work ended."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any
from uuid import UUID

from pydantic_core import to_json

from leveling.domain.states import Status
from leveling.domain.verdicts import Verdict
from leveling.store import claims
from leveling.store.sql import as_array, as_json, run_by_index

_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")


def storable(result: Any) -> str:
    """A handler's result as JSON that PostgreSQL takes: no result may undo the work behind it."""
    stored = to_json(result, serialize_unknown=True, inf_nan_mode="null", bytes_mode="base64")
    return _ESCAPED_NUL.sub(r"\1\\ufffd", stored.decode())


def close(
    ids: Sequence[UUID],
    ending: Status,
    *,
    epoch: UUID | None,
    results: Mapping[UUID, str],
    note: str,
    taken_at: datetime | None,
) -> list[tuple[str, float]]:
    """End operations, and return the command and the age in seconds of each.

    With no epoch, the caller must have locked the entries.
    """
    return run_by_index(
        f"""
        WITH gone AS (
            DELETE FROM leveling_outbox
            WHERE operation_id = ANY(%(ids)s::uuid[]) AND {claims.HELD if epoch else "true"}
            RETURNING operation_id
        )
        UPDATE leveling_operation
        SET ending = %(ending)s, note = %(note)s, taken_at = %(taken_at)s, finished_at = {{now}},
            result = (%(results)s::jsonb ->> id::text)::jsonb,
            payload = CASE WHEN secret THEN '' ELSE payload END
        WHERE id = ANY(ARRAY(SELECT operation_id FROM gone))
        RETURNING command, date_part('epoch', finished_at - received_at)
        """,
        ids=as_array(ids),
        epoch=epoch,
        ending=str(ending),
        note=note,
        taken_at=taken_at,
        results=as_json(results) if results else None,
    )


def postpone(epoch: UUID, verdicts: Sequence[Verdict], *, owner: str, worker: str) -> set[UUID]:
    """Store verdicts with their failures and dead letters. Returns the ids that were still held."""
    rows = [
        {
            "id": verdict.entry.id,
            "stage": verdict.stage,
            "delay": verdict.delay.total_seconds(),
            "attempts": verdict.entry.attempts,
            "solo": verdict.entry.solo,
            "in_doubt": verdict.entry.in_doubt,
            "asked": verdict.entry.asked,
            "applied": verdict.entry.applied,
            "kind": verdict.kind,
            "cause": verdict.cause.summary,
            "trace": verdict.cause.trace,
        }
        for verdict in verdicts
    ]
    moved = run_by_index(
        f"""
        WITH moved AS (
            UPDATE leveling_outbox
            SET stage = verdict.stage, attempts = verdict.attempts, solo = verdict.solo,
                in_doubt = verdict.in_doubt, asked = verdict.asked, applied = verdict.applied,
                failures = failures + (verdict.kind IS NOT NULL)::int, {claims.UNHELD},
                due_at = {{now}} + verdict.delay * interval '1 second'
            FROM json_to_recordset(%(rows)s) AS verdict(
                id uuid, stage text, delay float, attempts int, solo bool, in_doubt bool,
                asked int, applied text, kind text, cause text, trace text)
            WHERE operation_id = ANY(%(ids)s::uuid[]) AND operation_id = verdict.id
                AND {claims.HELD}
            RETURNING command, tenant, verdict.*
        ), recorded AS (
            INSERT INTO leveling_failure (operation_id, at, worker, kind, attempts, cause, trace)
            SELECT id, {{now}}, %(worker)s, kind, attempts, cause, trace
            FROM moved WHERE kind IS NOT NULL
        ), buried AS (
            INSERT INTO leveling_deadletter (operation_id, command, tenant, owner, cause, died_at)
            SELECT id, command, tenant, %(owner)s, cause, {{now}}
            FROM moved WHERE stage = 'dead' ORDER BY id
        )
        SELECT id FROM moved
        """,
        rows=as_json(rows),
        ids=as_array(verdict.entry.id for verdict in verdicts),
        epoch=epoch,
        owner=owner,
        worker=worker,
    )
    return {id for (id,) in moved}
