"""Choosing what the relay sends next."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple
from uuid import UUID

from leveling.core.declaration import Declaration
from leveling.db.sql import as_array, as_json, run_by_index
from leveling.outbox import transitions
from leveling.processes.presence import SILENCE

PROBED_TENANTS = 10
PROBED_DEPTH = 200
MOST_PASSED_OVER = 1000

RoomsOf = Callable[[Mapping[str, UUID]], Mapping[str, float]]
"""Given tenants and their oldest items: how many more each may have sent, unless that is none."""


class Probe(NamedTuple):
    id: UUID
    failures: int
    next_tenant: str


class Taken(NamedTuple):
    sizes: dict[UUID, int]
    trace_contexts: dict[UUID, list[str]]
    next_tenant: str


def plenty(command: Declaration[Any]) -> int:
    """With this much ready, there is no need to know how much more."""
    return 1 if command.batched else 10 * command.size


def count_ready(enough: dict[str, int]) -> dict[str, int]:
    """How much is ready for each command that has any, counted only up to `enough`."""
    counts = run_by_index(
        """
        SELECT key, (SELECT count(*) FROM (
            SELECT FROM leveling_outbox WHERE stage = 'ready' AND command = key
            ORDER BY tenant, queued_at LIMIT value::int) AS ready)
        FROM json_each_text(%(enough)s)
        """,
        enough=as_json(enough),
    )
    return {command: count for command, count in counts if count}


def in_flight() -> list[tuple[str, int, int]]:
    """The messages and the items of each command that are with the broker or a live worker."""
    return run_by_index(
        """
        SELECT command, count(DISTINCT epoch) FILTER (WHERE epoch IS DISTINCT FROM detached_epoch),
            count(*) FROM leveling_outbox
        WHERE epoch IS NOT NULL AND split_part(worker, '/', 1) <> ALL(ARRAY(
            SELECT name FROM leveling_process WHERE seen_at < {now} - %(silence)s))
        GROUP BY command
        """,
        silence=SILENCE,
    )


def take(
    command: str,
    size: int,
    from_tenant: str = "",
    *,
    traced: bool = False,
    rooms_of: RoomsOf | None = None,
) -> Taken:
    """Mark one message's worth as dispatched: tenants in turn, and each one's oldest first.

    An isolated item gets a message, and so an epoch, of its own.
    """
    if rooms_of:
        rooms, next_tenant = _rooms_in_turn(command, from_tenant, size, rooms_of)
        return _take_in_turn(command, rooms, size, traced)._replace(next_tenant=next_tenant)
    oldest = _oldest_in_turn(command, from_tenant, size)
    if len(oldest) < size:
        return _take_in_turn(command, dict.fromkeys(oldest, size), size, traced)
    taken = take_these(oldest.values(), traced=traced)
    return taken._replace(next_tenant=_after(next(reversed(oldest))))


def _take_in_turn(command: str, rooms: Mapping[str, float], size: int, traced: bool) -> Taken:
    if not rooms:
        return Taken({}, {}, "")
    in_turn = """
        SELECT operation_id FROM (
            SELECT oldest.* FROM json_each_text(%(rooms)s) AS turn, LATERAL (
                SELECT operation_id, tenant, queued_at FROM leveling_outbox
                WHERE stage = 'ready' AND command = %(command)s AND tenant = turn.key
                ORDER BY queued_at LIMIT turn.value::int FOR UPDATE SKIP LOCKED
            ) AS oldest
        ) AS offered
        ORDER BY row_number() OVER (PARTITION BY tenant ORDER BY queued_at), queued_at
        LIMIT %(size)s
    """
    # Twice the fair part, so that large tenants fill the room that small ones leave.
    most = min(size, 2 * size // len(rooms))
    offers = as_json({tenant: int(min(room, most)) for tenant, room in rooms.items()})
    return _take(in_turn, command=command, rooms=offers, size=size, traced=traced)


def _rooms_in_turn(
    command: str, start: str, size: int, rooms_of: RoomsOf
) -> tuple[dict[str, float], str]:
    """The next tenants that have room, and the tenant to start from next time."""
    asked = size
    while True:
        page = _oldest_in_turn(command, start, asked)
        found = rooms_of(page) if page else {}
        chosen = [tenant for tenant in page if tenant in found][:size]
        if 2 * len(chosen) >= size or len(page) < asked or asked >= size + MOST_PASSED_OVER:
            served = chosen if len(chosen) == size else list(page)
            next_tenant = _after(served[-1]) if served else ""
            return {tenant: found[tenant] for tenant in chosen}, next_tenant
        asked = min(4 * asked + PROBED_TENANTS, size + MOST_PASSED_OVER)


def least_failed(
    command: str, from_tenant: str, *, newest: bool, rooms_of: RoomsOf | None = None
) -> Probe | None:
    """Of the next tenants' oldest and newest items: the newest, or else a random one."""
    rooms_of = rooms_of or (lambda offering: dict.fromkeys(offering, 1))
    tenants = list(_rooms_in_turn(command, from_tenant, PROBED_TENANTS, rooms_of)[0])
    line = """SELECT operation_id, failures, queued_at FROM leveling_outbox
              WHERE stage = 'ready' AND command = %(command)s AND tenant = turn
              ORDER BY queued_at"""
    found = run_by_index(
        f"""
        SELECT operation_id, failures, turn
        FROM unnest(%(tenants)s::text[]) WITH ORDINALITY AS turns(turn, place),
            LATERAL (({line} LIMIT %(depth)s) UNION ALL ({line} DESC LIMIT %(depth)s)) AS ends
        ORDER BY failures, place, CASE WHEN %(newest)s THEN queued_at END DESC, random() LIMIT 1
        """,
        command=command,
        tenants=tenants,
        depth=PROBED_DEPTH,
        newest=newest,
    )
    for id, failures, tenant in found:
        return Probe(id, failures, _after(tenants[-1] if failures else tenant))
    return None


def take_these(ids: Iterable[UUID], *, traced: bool = False) -> Taken:
    ready = """SELECT operation_id FROM leveling_outbox
               WHERE operation_id = ANY(%(ids)s::uuid[]) AND stage = 'ready'
               FOR UPDATE SKIP LOCKED"""
    return _take(ready, ids=as_array(ids), traced=traced)


def _take(selection: str, **params: object) -> Taken:
    taken = transitions.dispatch(selection, **params)
    sizes = {epoch: count for epoch, count, _ in taken}
    return Taken(sizes, {epoch: traces or [] for epoch, _, traces in taken}, "")


def _after(tenant: str) -> str:
    return tenant + "\x01"


def _oldest_in_turn(command: str, start: str, most: int) -> dict[str, UUID]:
    oldest = _oldest(command, start, most)
    if start and len(oldest) < most:
        oldest |= {t: id for t, id in _oldest(command, "", most - len(oldest)).items() if t < start}
    return oldest


def _oldest(command: str, start: str, most: int) -> dict[str, UUID]:
    """The next tenants, each with its oldest item."""
    # Skips from one tenant to the next along the index, however much each has waiting.
    found = run_by_index(
        """
        WITH RECURSIVE turns(tenant, id) AS (
            (SELECT tenant, operation_id FROM leveling_outbox
             WHERE stage = 'ready' AND command = %(command)s AND tenant >= %(start)s
             ORDER BY tenant, queued_at LIMIT 1)
            UNION ALL
            SELECT next.* FROM turns, LATERAL (
                SELECT tenant, operation_id FROM leveling_outbox
                WHERE stage = 'ready' AND command = %(command)s AND tenant > turns.tenant
                ORDER BY tenant, queued_at LIMIT 1) AS next
        )
        SELECT tenant, id FROM turns LIMIT %(most)s
        """,
        command=command,
        start=start,
        most=most,
    )
    return dict(found)
