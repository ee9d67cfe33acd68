"""Hand-written statements, which are planned once where the same few run all day."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self
from weakref import WeakKeyDictionary

import psycopg
from django.db import DEFAULT_DB_ALIAS, connections

from leveling.store.sql import BY_INDEX, atomic

# Turns on psycopg's preparing, but only for the statements that ask for it.
_NEVER_BY_ITSELF = 2**62

_planning_once = ContextVar("leveling_planning_once", default=False)
_direct: WeakKeyDictionary[psycopg.Connection, bool] = WeakKeyDictionary()


def query(statement: str, **params: Any) -> list[tuple[Any, ...]]:
    """Run one statement with %(name)s parameters in the caller's transaction. Returns its rows."""
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.cursor = _Cursor(cursor.connection)
        cursor.execute(statement, params)
        return cursor.cursor.fetchall() if cursor.cursor.pgresult.nfields else []


@contextmanager
def planning_once() -> Iterator[None]:
    """A bounded transaction in which `query` keeps its plans.

    A plan made for an empty table must still do when it is full, so only indexes are allowed.
    """
    token = _planning_once.set(not connections[DEFAULT_DB_ALIAS].in_atomic_block)
    try:
        with atomic(settings=BY_INDEX):
            yield
    finally:
        _planning_once.reset(token)


class _Cursor(psycopg.Cursor[tuple[Any, ...]]):
    def execute(self, query: Any, params: Any = None, **_: Any) -> Self:
        prepare = _planning_once.get() and _is_direct(self.connection)
        return super().execute(query, params, prepare=prepare, binary=True)


def _is_direct(connection: psycopg.Connection) -> bool:
    """A pooler may take the next transaction to another server process. It makes up the id."""
    if connection not in _direct:
        own = connection.execute("SELECT pg_backend_pid()").fetchone()
        _direct[connection] = own == (connection.info.backend_pid,)
        if _direct[connection] and connection.prepare_threshold is None:
            connection.prepare_threshold = _NEVER_BY_ITSELF
    return _direct[connection]
