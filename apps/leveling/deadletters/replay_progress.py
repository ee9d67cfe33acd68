"""What is asked and written of many letters at once, mostly on each pass of a replay."""

from collections.abc import Iterable
from typing import NamedTuple
from uuid import UUID

from leveling.db.sql import run, run_by_index

_WAITING = "FROM leveling_deadletter WHERE replay_id = %(replay)s AND state = 'waiting' ORDER BY id"


class Progress(NamedTuple):
    failed: int
    in_line: int
    upcoming: str | None
    """The command of the next letter, if any is left."""


def any_running() -> bool:
    return bool(run("SELECT 1 FROM leveling_replay WHERE state = 'running' LIMIT 1"))


def progress(replay: int) -> Progress:
    [row] = run_by_index(
        f"""
        SELECT count(*) FILTER (WHERE failed), count(*) FILTER (WHERE NOT failed),
            (SELECT command {_WAITING} LIMIT 1)
        FROM (SELECT attempts > 0 OR stage = 'unknown' AS failed
              FROM leveling_outbox WHERE replay_id = %(replay)s) AS released
        """,
        replay=replay,
    )
    return Progress(*row)


def next_letters(replay: int, count: int) -> dict[int, UUID]:
    """The id of each, with its operation."""
    letters = f"SELECT id, operation_id {_WAITING} LIMIT %(count)s"
    return dict(run_by_index(letters, replay=replay, count=count))


def reserve(letters: Iterable[int], replay: int) -> int:
    return _update(letters, "replay_id = %(replay)s", replay=replay)


def mark_replayed(letters: Iterable[int]) -> int:
    return _update(letters, "state = 'replayed', resolved_at = {now}")


def _update(letters: Iterable[int], changes: str, **params: object) -> int:
    """The ORM would take longer to write so many ids than PostgreSQL takes to change them."""
    # "|| ''" keeps the planner off the index of states, where all the letters may be.
    [(changed,)] = run_by_index(
        f"""WITH changed AS (
                UPDATE leveling_deadletter SET {changes}
                WHERE id = ANY(%(ids)s::bigint[]) AND state || '' = 'waiting' RETURNING 1)
            SELECT count(*) FROM changed""",
        ids="{" + ",".join(map(str, letters)) + "}",
        **params,
    )
    return changed
