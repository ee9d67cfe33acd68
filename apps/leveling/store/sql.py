from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any
from uuid import UUID

import psycopg
from django.db import DatabaseError, InterfaceError, OperationalError, connection, transaction
from psycopg import pq
from pydantic_core import to_json

from leveling import clock

# A queue's statistics are stale just when it matters: a burst lands in a table last seen empty,
# and the planner then reads all of it for each batch. These leave it only the indexes.
_DETOURS = ("enable_seqscan", "enable_bitmapscan", "jit")
BY_INDEX = "".join(f"SET LOCAL {setting} = off;" for setting in _DETOURS)
_AFTER = "".join(f";SET LOCAL {setting} TO DEFAULT" for setting in _DETOURS)

_STALLS = ("statement_timeout", "idle_in_transaction_session_timeout")

# Connection lost, rolled back by the server, out of resources, shutting down, read-only.
_OUTAGES = ("08", "40", "53", "57P", "25006", "25P03")


def run(statement: str, **params: Any) -> list[tuple[Any, ...]]:
    """Execute one statement, in which {now} is the time, and return its rows."""
    with connection.cursor() as cursor:
        cursor.execute(statement.replace("{now}", clock.sql()), params)
        return cursor.fetchall() if cursor.description else []


def run_by_index(statement: str, **params: Any) -> list[tuple[Any, ...]]:
    """Like `run`, whatever the table's statistics say. Still one round trip."""
    composed = connection.ops.compose_sql(  # type: ignore[attr-defined]
        statement.replace("{now}", clock.sql()), params
    )
    with connection.cursor() as cursor:
        cursor.execute(BY_INDEX + composed + _AFTER)
        for _ in _DETOURS:
            cursor.nextset()
        return cursor.fetchall() if cursor.description else []


@contextmanager
def atomic(seconds: float = 60, settings: str = "") -> Iterator[None]:
    """A transaction that the server ends if it stalls, so that a frozen process keeps no lock."""
    ours = not connection.in_atomic_block
    with transaction.atomic():
        if ours:
            _begin(settings + ";".join(f"SET LOCAL {s} = {round(seconds * 1000)}" for s in _STALLS))
        yield


def _begin(settings: str) -> None:
    """Through libpq itself, since psycopg would spend a round trip on BEGIN alone."""
    session = connection.connection
    level = session.isolation_level
    mode = f"ISOLATION LEVEL {level.name.replace('_', ' ')}" if level else ""
    with connection.wrap_database_errors:
        result = session.pgconn.exec_(f"BEGIN {mode};{settings}".encode())
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise psycopg.OperationalError(result.get_error_message())


def as_json(value: Any) -> str:
    return to_json(value).decode()


def as_array(ids: Iterable[UUID]) -> str:
    return "{" + ",".join([id.hex for id in ids]) + "}"


def is_outage(error: BaseException) -> bool:
    """Whether the database failed, rather than the statement that was sent to it."""
    if not isinstance(error, DatabaseError | InterfaceError):
        return False
    if state := getattr(error.__cause__, "sqlstate", None):
        return state.startswith(_OUTAGES)
    return isinstance(error, OperationalError | InterfaceError)
