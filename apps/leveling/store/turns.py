"""Ordering keys. Only the head of a key is ever ready; its followers are blocked.

Whoever adds to a key or ends one of its entries holds the key, and takes it before any entry.
Otherwise a follower could be written just after its head had looked for one, and wait for ever.
"""

from collections.abc import Iterable, Mapping

from leveling.store.sql import as_json, run, run_by_index


def hold(newcomers: Mapping[str, int]) -> dict[str, int]:
    """Lock keys until the commit, and reserve positions. Returns each key's first new position."""
    if not newcomers:
        return {}
    issued = run(
        """
        INSERT INTO leveling_turn AS turn (ordering_key, issued)
        SELECT key, value::bigint FROM json_each_text(%(newcomers)s) ORDER BY key COLLATE "C"
        ON CONFLICT (ordering_key) DO UPDATE SET issued = turn.issued + excluded.issued
        RETURNING ordering_key, issued
        """,
        newcomers=as_json(dict(newcomers)),
    )
    return {key: total - newcomers[key] for key, total in issued}


def advance(held: Iterable[str]) -> None:
    """Unblock the head of each key, and forget the keys that have no work left."""
    if not (keys := list(held)):
        return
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
        keys=as_json(keys),
    )
