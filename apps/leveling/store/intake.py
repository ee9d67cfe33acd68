"""Writing new operations."""

from datetime import timedelta
from typing import NamedTuple, TypedDict
from uuid import UUID

from leveling.store.sql import as_json, run, run_by_index


class Row(TypedDict):
    id: UUID
    place: int
    tenant: str
    key: str
    reference: str
    fingerprint: str
    payload: str
    traceparent: str
    stage: str
    ordering_key: str
    position: int | None


class Existing(NamedTuple):
    id: UUID
    fingerprint: str
    payload: str
    version: int
    was_deferred: bool


def insert(
    rows: list[Row], *, command: str, version: int, secret: bool, max_age: timedelta | None
) -> set[UUID]:
    """Write each operation with its outbox entry. Returns the ids whose keys were new."""
    inserted = run(
        """
        WITH incoming AS (
            SELECT * FROM json_to_recordset(%(rows)s) AS row(
                id uuid, place int, tenant text, key text, reference text, fingerprint text,
                payload text, traceparent text, stage text, ordering_key text, position bigint)
        ), recorded AS (
            INSERT INTO leveling_operation (id, command, tenant, key, reference, fingerprint,
                payload, version, secret, was_deferred, traceparent, received_at)
            SELECT id, %(command)s, tenant, key, reference, fingerprint,
                payload, %(version)s, %(secret)s, stage = 'deferred', traceparent, {now}
            -- In one order, so that two overlapping batches cannot deadlock.
            FROM incoming ORDER BY key COLLATE "C", tenant COLLATE "C", place
            ON CONFLICT (key, tenant, command) DO NOTHING
            RETURNING id
        )
        INSERT INTO leveling_outbox (operation_id, command, tenant, stage, queued_at, due_at,
            expires_at, ordering_key, position)
        SELECT id, %(command)s, tenant, stage, {now} + place * interval '1 microsecond',
            CASE stage WHEN 'deferred' THEN {now} END, {now} + %(max_age)s::interval,
            ordering_key, position
        FROM incoming JOIN recorded USING (id)
        RETURNING operation_id
        """,
        rows=as_json(rows),
        command=command,
        version=version,
        secret=secret,
        max_age=max_age,
    )
    return {id for (id,) in inserted}


def find(command: str, rows: list[Row]) -> dict[UUID, Existing]:
    """The operations that already hold these rows' keys, by the id of the row."""
    found = run_by_index(
        """
        SELECT row.id, existing.*
        FROM json_to_recordset(%(rows)s) AS row(id uuid, tenant text, key text), LATERAL (
            SELECT id, fingerprint, payload, version, was_deferred FROM leveling_operation
            WHERE key = row.key AND tenant = row.tenant AND command = %(command)s LIMIT 1
        ) AS existing
        """,
        rows=as_json([{"id": r["id"], "tenant": r["tenant"], "key": r["key"]} for r in rows]),
        command=command,
    )
    return {id: Existing(*columns) for id, *columns in found}
