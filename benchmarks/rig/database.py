import time
from collections.abc import Callable
from typing import Any

from django.db import OperationalError, connection, transaction

from benchmarks.rig.checks import Wrong

STALL_SECONDS = 60


def rows(statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def value(statement: str, **parameters: Any) -> Any:
    return rows(statement, **parameters)[0][0]


def count(source: str, **parameters: Any) -> int:
    return value(f"SELECT count(*) FROM {source}", **parameters)


def load(statement: str, **parameters: Any) -> None:
    """Write sample rows without a foreign-key check for each."""
    with transaction.atomic():
        rows("SET LOCAL session_replication_role = replica")
        rows(statement, **parameters)


def empty(*tables: str) -> None:
    """As new: no rows, and no statistics from an earlier run."""
    while True:
        try:
            with transaction.atomic():
                # Give way before a running process could be chosen as a deadlock's victim.
                rows("SET LOCAL lock_timeout = '200ms'")
                rows(f"TRUNCATE {', '.join(tables)} RESTART IDENTITY CASCADE")
                forget = "DELETE FROM pg_statistic WHERE starelid = ANY(%(tables)s::regclass[])"
                rows(forget, tables=list(tables))
                return
        except OperationalError:
            if not connection.is_usable():
                raise


def checkpoint() -> None:
    """So that no run pays for writing out what its set-up left in memory."""
    rows("CHECKPOINT")


def wait_for(done: Callable[[], int], total: int, what: str) -> float:
    """Returns the time at which all was done. Looks seldom until the end is near."""
    last, changed_at = done(), time.time()
    pause = 0.02
    while last < total:
        time.sleep(pause)
        reached, now = done(), time.time()
        if reached > last:
            left = (total - reached) * (now - changed_at) / (reached - last)
            pause = min(max(left / 3, 0.01), 2 * pause, 1)
            last, changed_at = reached, now
        elif now - changed_at > STALL_SECONDS:
            raise Wrong(f"{what}: stuck at {reached:,} of {total:,}")
    return time.time()
