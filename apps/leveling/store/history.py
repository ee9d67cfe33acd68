from collections.abc import Mapping
from datetime import datetime
from uuid import UUID

from leveling.store.sql import as_json, run_by_index


def delete_page(
    after: UUID, before: UUID, size: int, cutoffs: Mapping[str, datetime], otherwise: datetime
) -> tuple[int, UUID | None]:
    """Delete the operations of one page of ids that ended before their command's cutoff.

    Returns how many, and the id to go on after, if there may be more.
    """
    [(deleted, last)] = run_by_index(
        """
        WITH page AS MATERIALIZED (
            SELECT id, command, finished_at FROM leveling_operation
            WHERE id > %(after)s AND id < %(before)s ORDER BY id LIMIT %(size)s
        ), gone AS (
            DELETE FROM leveling_operation WHERE id = ANY(ARRAY(
                SELECT id FROM page WHERE finished_at
                    < coalesce((%(cutoffs)s::jsonb ->> command)::timestamptz, %(otherwise)s)))
            RETURNING id
        ), failures AS (
            DELETE FROM leveling_failure WHERE operation_id = ANY(ARRAY(SELECT id FROM gone))
        ), letters AS (
            DELETE FROM leveling_deadletter WHERE operation_id = ANY(ARRAY(SELECT id FROM gone))
        )
        SELECT (SELECT count(*) FROM gone), (SELECT id FROM page ORDER BY id OFFSET %(size)s - 1)
        """,
        after=after,
        before=before,
        size=size,
        cutoffs=as_json(cutoffs),
        otherwise=otherwise,
    )
    return deleted, last
