"""Every change of an entry's stage, in the order of its life. No other file writes a stage."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple
from uuid import UUID, uuid4

from leveling.core.decision import Decision
from leveling.core.declaration import Declaration
from leveling.core.states import WITHHELD_UNTIL, Status
from leveling.db.sql import as_array, as_json, run, run_by_index, run_prepared
from leveling.outbox import entries, history, watching
from leveling.telemetry import task_report

HELD = "epoch = %(epoch)s"
"""Taking work from a worker changes its epoch, so that worker's later writes match no row."""

DELAYED = "stage = 'scheduled' AND due_at = queued_at"
WITHHELD = f"stage = 'scheduled' AND due_at = '{WITHHELD_UNTIL}'"

_LARGE = 256 * 1024
"""Work with more bytes than this gets a message of its own, to bound the memory of a worker."""

_UNHELD = "epoch = NULL, worker = '', running = false, held_since = NULL, lease_until = NULL"
_NO_FAILURES = "attempts = 0, failures = 0, lone_failures = 0, asked = 0, solo = false"
_AT_THE_BACK = "due_at = NULL, queued_at = {now}"
_FRESH_START = f"{_AT_THE_BACK}, {_NO_FAILURES}, batch_limit = NULL"
_THESE = "operation_id = ANY(%(ids)s::uuid[])"


class Ended(NamedTuple):
    id: UUID
    command: str
    age: float
    watched_step: UUID | None
    tenant: str


class Withholding(NamedTuple):
    tenant: str
    failures: int
    """Only work that has failed this often."""
    probe: UUID | None


def accept(command: Declaration[Any], operations: Sequence[Mapping[str, Any]]) -> list[int]:
    """New -> ready, deferred, blocked or scheduled. Returns the places whose keys were taken."""
    taken = run_prepared(
        f"""
        WITH incoming AS (
            SELECT * FROM json_to_recordset(%(rows)s) AS row(
                id uuid, place int, tenant text, key text, reference text, fingerprint text,
                payload text, traceparent text, tracestate text, stage text, ordering_key text,
                position bigint, step_id uuid, due_at timestamptz, version int)
        ), recorded AS (
            INSERT INTO leveling_operation (step_id,
                id, command, tenant, key, reference, fingerprint,
                payload, version, secret, was_deferred, traceparent, tracestate, received_at,
                due_at)
            SELECT step_id, id, %(command)s::text, tenant, key, reference, fingerprint, payload,
                coalesce(version, %(version)s), %(secret)s, stage = 'deferred', traceparent,
                tracestate, {{now}}, due_at
            -- In one order, so that two overlapping batches cannot deadlock.
            FROM incoming ORDER BY key COLLATE "C", tenant COLLATE "C", place
            ON CONFLICT (key, tenant, command) DO NOTHING
            RETURNING id
        ), queued AS (
            INSERT INTO leveling_outbox (operation_id, command, tenant, stage, queued_at, due_at,
                expires_at, ordering_key, position, step_id, solo)
            SELECT id, %(command)s, tenant, stage, CASE stage WHEN 'scheduled' THEN due
                    ELSE {{now}} + place * interval '1 microsecond' END,
                CASE stage WHEN 'scheduled' THEN due WHEN 'deferred' THEN {{now}} END,
                coalesce(due_at, {{now}}) + %(max_age)s::interval, ordering_key, position, step_id,
                octet_length(payload) > {_LARGE}
            FROM incoming JOIN recorded USING (id), greatest(due_at, {{now}}) AS due
        )
        SELECT place FROM incoming WHERE id NOT IN (SELECT id FROM recorded)
        """,
        rows=as_json(operations),
        command=command.name,
        version=command.version,
        secret=command.secret,
        max_age=command.max_age,
    )
    return [place for (place,) in taken]


def unblock(ordering_keys: list[str]) -> None:
    """Blocked -> ready, for the head of each key. A key with no work left is deleted."""
    run_by_index(
        """
        WITH heads AS (
            SELECT key, head.* FROM json_array_elements_text(%(keys)s) AS key LEFT JOIN LATERAL (
                SELECT operation_id, stage FROM leveling_outbox
                WHERE ordering_key = key AND position IS NOT NULL ORDER BY position LIMIT 1
            ) AS head ON true
        ), unblocked AS (
            UPDATE leveling_outbox SET stage = 'ready', queued_at = greatest(queued_at, {now})
            WHERE operation_id = ANY(ARRAY(SELECT operation_id FROM heads WHERE stage = 'blocked'))
        )
        DELETE FROM leveling_turn
        WHERE ordering_key = ANY(ARRAY(SELECT key FROM heads WHERE operation_id IS NULL))
        """,
        keys=as_json(ordering_keys),
    )


def release_deferred(command: str, most: int, waited: timedelta) -> int:
    """Deferred -> ready, at the back of the line."""
    oldest = """operation_id = ANY(ARRAY(
        SELECT operation_id FROM leveling_outbox
        WHERE stage = 'deferred' AND command = %(command)s AND due_at <= {now} - %(waited)s
        ORDER BY due_at LIMIT %(most)s FOR UPDATE SKIP LOCKED))"""
    return _make_ready(_AT_THE_BACK, oldest, command=command, most=most, waited=waited)


def undefer(ids: Iterable[UUID]) -> int:
    """Deferred -> ready, because an operator asks."""
    deferred = f"{_THESE} AND stage = 'deferred'"
    return _make_ready("due_at = NULL, queued_at = {now}", deferred, ids=as_array(ids))


def release_due(selection: str, **params: object) -> list[tuple[str, bool]]:
    """Scheduled or waiting -> ready or deferred. Returns each one's command, and if it is new."""
    deferred = "operation_id IN (SELECT id FROM due WHERE defer)"
    # Not a join, for which the planner may read the whole outbox in the order of its ids.
    return run_by_index(
        f"""WITH due AS MATERIALIZED ({selection})
            UPDATE leveling_outbox
            SET stage = CASE WHEN {deferred} THEN 'deferred' ELSE 'ready' END,
                due_at = CASE WHEN {deferred} THEN due_at END,
                queued_at = CASE stage WHEN 'waiting' THEN due_at ELSE queued_at END
            WHERE operation_id = ANY(ARRAY(SELECT id FROM due))
            RETURNING command, operation_id IN (SELECT id FROM due WHERE new)""",
        **params,
    )


def join_line(positions: Mapping[UUID, int]) -> list[str]:
    """Scheduled -> blocked, for delayed work with an ordering key. Returns each one's command."""
    joined = run_by_index(
        f"""UPDATE leveling_outbox SET stage = 'blocked', due_at = NULL,
                position = (%(positions)s::jsonb ->> operation_id::text)::bigint
            WHERE {_THESE} AND {DELAYED} AND due_at <= {{now}} RETURNING command""",
        ids=as_array(positions),
        positions=as_json(positions),
    )
    return [command for (command,) in joined]


def withhold(command: str, rules: Sequence[Withholding], most: int) -> int:
    """Ready -> scheduled, until its tenant is no longer held."""
    withheld = run_by_index(
        f"""UPDATE leveling_outbox SET stage = 'scheduled', due_at = '{WITHHELD_UNTIL}'
            WHERE operation_id = ANY(ARRAY(
                SELECT operation_id
                FROM json_to_recordset(%(rules)s) AS rule(tenant text, failures int, probe uuid),
                LATERAL (
                    SELECT operation_id FROM leveling_outbox
                    WHERE stage = 'ready' AND command = %(command)s AND tenant = rule.tenant
                        AND failures >= rule.failures AND operation_id IS DISTINCT FROM rule.probe
                    ORDER BY queued_at LIMIT %(most)s FOR UPDATE SKIP LOCKED) AS line
                LIMIT %(most)s)) RETURNING 1""",
        command=command,
        rules=as_json([rule._asdict() for rule in rules]),
        most=most,
    )
    return len(withheld)


def release_withheld(command: str, tenants: list[str], part: int) -> int:
    """Scheduled -> ready, for each tenant's oldest, until that many of its oldest are ready."""
    line = "FROM leveling_outbox WHERE command = %(command)s AND tenant = turn AND"
    oldest = f"""operation_id = ANY(ARRAY(
        SELECT operation_id FROM unnest(%(tenants)s::text[]) AS turn,
        LATERAL (SELECT min(queued_at) {line} {WITHHELD}) AS first(at),
        LATERAL (SELECT count(*) FROM (
            SELECT {line} stage = 'ready' AND queued_at <= first.at LIMIT %(part)s) AS up) AS ahead,
        LATERAL (SELECT operation_id {line} {WITHHELD}
            ORDER BY queued_at LIMIT %(part)s - ahead.count FOR UPDATE SKIP LOCKED) AS next))"""
    return _make_ready("due_at = NULL", oldest, command=command, tenants=tenants, part=part)


def release_probes(ids: Iterable[UUID]) -> int:
    """Scheduled -> ready, for withheld work that is to show whether its tenant is back."""
    free = f"""operation_id = ANY(ARRAY(SELECT operation_id FROM leveling_outbox
        WHERE {_THESE} AND {WITHHELD} FOR UPDATE SKIP LOCKED))"""
    return _make_ready("due_at = NULL", free, ids=as_array(ids))


def lock_dispatch() -> None:
    """Until the commit, no relay dispatches. So windows and pauses hold with any number of them."""
    run("SELECT pg_advisory_xact_lock(hashtext('leveling.dispatch'))")


def dispatch(selection: str, **params: object) -> list[tuple[UUID, int, list[str] | None]]:
    """Ready -> dispatched. Returns the epoch, the size and the traces of each message."""
    return run_by_index(
        f"""
        WITH taken AS (
            UPDATE leveling_outbox
            SET stage = 'dispatched', held_since = {{now}},
                epoch = CASE WHEN solo OR octet_length(prepared) > {_LARGE}
                    THEN gen_random_uuid() ELSE %(epoch)s END
            WHERE operation_id = ANY(ARRAY({selection}))
            RETURNING epoch, CASE WHEN %(traced)s THEN
                (SELECT rtrim(traceparent || ' ' || tracestate) FROM leveling_operation
                 WHERE id = operation_id) END AS trace
        )
        SELECT epoch, count(*), array_agg(trace) FILTER (WHERE trace <> '')
        FROM taken GROUP BY epoch
        """,
        epoch=uuid4(),
        **params,
    )


def claim(condition: str, **params: object) -> list[tuple[Any, ...]]:
    """Dispatched or ready -> held by a worker. Each row is the time, then an entry's columns."""
    return run_by_index(
        f"""
        WITH entry AS (
            UPDATE leveling_outbox
            SET stage = 'dispatched', epoch = %(epoch)s, worker = %(worker)s, running = %(running)s,
                held_since = {{now}}, lease_until = {{now}} + %(lease)s
            WHERE {condition}
            RETURNING *
        )
        SELECT date_part('epoch', entry.held_since), {entries.COLUMNS} ORDER BY entry.queued_at
        """,
        **params,
    )


def hand_back(epoch: UUID, ids: Iterable[UUID]) -> int:
    """Dispatched -> ready, for entries that their worker never started."""
    return _make_ready(_UNHELD, f"{_THESE} AND {HELD}", epoch=epoch, ids=as_array(ids))


def recall(epochs: Iterable[UUID]) -> int:
    """Dispatched -> ready, for messages that no worker has claimed. A worker will drop them."""
    unclaimed = "epoch = ANY(%(epochs)s::uuid[]) AND worker = ''"
    return _make_ready(_UNHELD, unclaimed, epochs=as_array(epochs))


def recall_unstarted(commands: list[str], tenant: str | None = None) -> int:
    """Dispatched -> ready, also for what a worker has claimed and not yet started."""
    unstarted = "epoch IS NOT NULL AND NOT running AND command = ANY(%(commands)s::text[])"
    unstarted += "" if tenant is None else " AND tenant = %(tenant)s"
    return _make_ready(_UNHELD, unstarted, commands=commands, tenant=tenant)


def recall_all() -> int:
    """Dispatched -> ready. After a restore, the workers that the database remembers are gone."""
    return _make_ready(_UNHELD, "epoch IS NOT NULL")


def apply(
    epoch: UUID, decisions: Sequence[Decision], *, owner: str, worker: str, with_messages: bool
) -> set[UUID]:
    """Dispatched -> ready, scheduled, dead or unknown. Returns the ids that were still held."""
    moved = run_by_index(
        f"""
        WITH moved AS (
            UPDATE leveling_outbox
            SET stage = next.stage, attempts = next.attempts, solo = next.isolated,
                in_doubt = next.in_doubt, asked = next.asked, applied = next.applied,
                lone_failures = next.lone_failures, successes_seen = next.successes_seen,
                batch_limit = next.batch_limit,
                failures = failures + (next.kind IS NOT NULL)::int, {_UNHELD},
                due_at = {{now}} + next.delay * interval '1 second',
                queued_at = CASE WHEN next.postponed THEN {{now}} + next.delay * interval '1 second'
                    ELSE queued_at END
            FROM json_to_recordset(%(rows)s) AS next({history.DECISION})
            WHERE {_THESE} AND operation_id = next.id AND {HELD}
            RETURNING command, tenant, next.*
        ), {history.RECORD}
        SELECT id FROM moved
        """,
        rows=as_json([history.as_row(each, with_message=with_messages) for each in decisions]),
        ids=as_array(each.entry.id for each in decisions),
        epoch=epoch,
        owner=owner,
        task=task_report.task_id(),
        worker=worker,
    )
    return {id for (id,) in moved}


def suspend(epoch: UUID, until: Mapping[UUID, datetime | None]) -> int:
    """Dispatched -> waiting, for a workflow's run. It has begun, so it can no longer expire."""
    suspended = run_by_index(
        f"""UPDATE leveling_outbox SET stage = 'waiting', {_UNHELD}, {_NO_FAILURES},
                due_at = (%(until)s::jsonb ->> operation_id::text)::timestamptz,
                expires_at = NULL, replay_id = NULL
            WHERE {_THESE} AND {HELD} RETURNING 1""",
        ids=as_array(until),
        until=as_json(until),
        epoch=epoch,
    )
    return len(suspended)


def wake(ids: Iterable[UUID]) -> int:
    """Waiting -> ready, at the back of the line."""
    return _make_ready(_AT_THE_BACK, f"{_THESE} AND stage = 'waiting'", ids=as_array(ids))


def pass_watch_or_wake(steps: list[UUID]) -> int:
    """Waiting -> ready, for the runs of those steps that have no other entry to watch."""
    # Not in one statement, which cannot both mark a run for its caller and wake it.
    if not (ended := set(steps) - watching.watch(steps)):
        return 0
    runs = """stage = 'waiting' AND operation_id = ANY(ARRAY(
        SELECT run_id FROM leveling_step WHERE id = ANY(%(steps)s::uuid[])))"""
    return _make_ready(_AT_THE_BACK, runs, steps=as_array(ended))


def give_back(commands: list[str], cause: str, since: datetime) -> None:
    """Dead -> ready, with its attempt back: the dependency was rejecting everything."""
    run_by_index(
        """
        WITH letters AS (
            UPDATE leveling_deadletter SET state = 'recovered', resolved_at = {now}
            WHERE state = 'waiting' AND replay_id IS NULL AND command = ANY(%(commands)s::text[])
                AND cause = %(cause)s AND died_at >= %(since)s
            RETURNING operation_id
        )
        UPDATE leveling_outbox SET stage = 'ready', due_at = NULL, attempts = attempts - 1
        WHERE operation_id = ANY(ARRAY(SELECT operation_id FROM letters)) AND stage = 'dead'
        """,
        commands=commands,
        cause=cause,
        since=since,
    )


def replay(ids: Iterable[UUID], replay_id: int) -> int:
    """Dead -> ready, with all its attempts."""
    changes, dead = f"{_FRESH_START}, replay_id = %(replay)s", f"{_THESE} AND stage = 'dead'"
    return _make_ready(changes, dead, ids=as_array(ids), replay=replay_id)


def resend(ids: Iterable[UUID]) -> int:
    """Unknown -> ready, and no longer in doubt."""
    changes, unknown = f"{_FRESH_START}, in_doubt = false", f"{_THESE} AND stage = 'unknown'"
    return _make_ready(changes, unknown, ids=as_array(ids))


def end(
    ids: Sequence[UUID],
    ending: Status,
    *,
    epoch: UUID | None,
    results: Mapping[UUID, str],
    note: str,
    taken_at: datetime | None,
    followers: Collection[UUID] = (),
) -> list[Ended]:
    """Any stage -> succeeded, cancelled or expired.

    With no epoch, the caller must have locked the entries. `followers` are those of them that
    the epoch holds only by holding the head of their ordering key.
    """
    held = f"({HELD} OR operation_id = ANY(%(followers)s::uuid[]))" if followers else HELD
    ended = run_by_index(
        f"""
        WITH gone AS (
            DELETE FROM leveling_outbox WHERE {_THESE} AND {held if epoch else "true"}
            RETURNING operation_id, watched
        )
        UPDATE leveling_operation
        SET ending = %(ending)s, note = %(note)s, taken_at = %(taken_at)s, finished_at = {{now}},
            result = (%(results)s::jsonb ->> id::text)::jsonb, task_id = %(task)s,
            payload = CASE WHEN secret THEN '' ELSE payload END
        WHERE id = ANY(ARRAY(SELECT operation_id FROM gone))
        RETURNING id, command, date_part('epoch', finished_at - greatest(received_at, due_at)),
            CASE WHEN id IN (SELECT operation_id FROM gone WHERE watched) THEN step_id END, tenant
        """,
        ids=as_array(ids),
        epoch=epoch,
        followers=as_array(followers),
        ending=str(ending),
        note=note,
        taken_at=taken_at,
        task=task_report.task_id(),
        results=as_json(results) if results else None,
    )
    return list(map(Ended._make, ended))


def _make_ready(changes: str, condition: str, **params: object) -> int:
    statement = f"UPDATE leveling_outbox SET stage = 'ready', {changes} WHERE {condition}"
    return len(run_by_index(f"{statement} RETURNING 1", **params))
