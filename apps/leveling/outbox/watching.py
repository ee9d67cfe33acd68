"""How a run learns that its step has ended, with no counter that all of a map would share.

The run marks one open entry of the step as watched. The transaction that ends this entry marks
another, or wakes the run. Marking locks the entry, so it cannot end without seeing the mark.
"""

from uuid import UUID

from leveling.db.sql import as_array, run_by_index

# The last submitted is likely to end last. One that is locked may be ending just now.
_WATCH = """
    UPDATE leveling_outbox SET watched = true WHERE operation_id = ANY(ARRAY(
        SELECT last.operation_id FROM unnest(%(steps)s::uuid[]) AS step, LATERAL (
            SELECT operation_id FROM leveling_outbox WHERE step_id = step
            ORDER BY operation_id DESC LIMIT 1 FOR UPDATE SKIP LOCKED) AS last))
    RETURNING step_id
"""


def watch(steps: list[UUID]) -> set[UUID]:
    """Returns the steps that had an entry to mark."""
    return {step for (step,) in run_by_index(_WATCH, steps=as_array(steps))} if steps else set()
