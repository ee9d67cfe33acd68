"""Taking row locks in an order that another transaction may take in reverse."""

from collections.abc import Callable
from typing import TypeVar

from django.db import OperationalError, transaction
from psycopg.errors import LockNotAvailable

from leveling.db.sql import query

T = TypeVar("T")

PATIENCE = "100ms"
"""Well below the second after which PostgreSQL looks for a deadlock."""
MOST_TRIES = 100


def giving_way(lock: Callable[[], T]) -> T:
    """Whenever `lock` has to wait, release what it has locked and call it again.

    The last try waits like any other statement. Call inside a transaction.
    """
    [(usual,)] = query("SHOW lock_timeout")
    for _ in range(MOST_TRIES - 1):
        try:
            with transaction.atomic():
                _wait_at_most(PATIENCE)
                locked = lock()
                _wait_at_most(usual)
                return locked
        except OperationalError as error:
            if not isinstance(error.__cause__, LockNotAvailable):
                raise
    return lock()


def _wait_at_most(span: str) -> None:
    query("SELECT set_config('lock_timeout', %(span)s, true)", span=span)
