"""Database connections that calls borrow, so that many threads need not keep one each."""

import os
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from django.db import connections

from leveling.core.dependency import CALLS_PER_PROCESS

IDLE_SECONDS = 10
"""After a burst, the connections of a few processes could fill the server for everyone else."""


class Borrowed:
    """One of Django's connections to each database. None connects until it is used."""

    def __init__(self) -> None:
        self.queried = False
        self.returned_at = 0.0
        self.databases = [connections.create_connection(alias) for alias in connections]
        self._watching = ExitStack()
        for database in self.databases:
            database.inc_thread_sharing()
            self._watching.enter_context(database.execute_wrapper(self._note_query))

    def close(self) -> None:
        for database in self.databases:
            database.close()

    def _note_query(self, execute: Callable[..., Any], *arguments: Any) -> Any:
        self.queried = True
        return execute(*arguments)


_open: deque[Borrowed] = deque()
_unopened: deque[Borrowed] = deque()


def borrow() -> Borrowed:
    """They become this thread's connections."""
    borrowed = _take(_open) or _take(_unopened) or Borrowed()
    borrowed.queried = False
    for database in borrowed.databases:
        connections[database.alias] = database
    return borrowed


def give_back(borrowed: Borrowed) -> None:
    opened = [database for database in borrowed.databases if database.connection]
    for database in opened if borrowed.queried else ():
        database.close_if_unusable_or_obsolete()
    if opened and len(_open) < CALLS_PER_PROCESS:
        borrowed.returned_at = time.monotonic()
        _open.append(borrowed)
        close_unused()
        return
    if opened:
        borrowed.close()
    _unopened.append(borrowed)


def close_unused() -> None:
    """Calls take the newest, so those that a lower load does not need grow old."""
    with suppress(IndexError):
        while _open[0].returned_at < time.monotonic() - IDLE_SECONDS:
            borrowed = _open.popleft()
            borrowed.close()
            _unopened.append(borrowed)


def close_idle() -> None:
    while borrowed := _take(_open):
        borrowed.close()
    _unopened.clear()


def _take(idle: deque[Borrowed]) -> Borrowed | None:
    try:
        return idle.pop()
    except IndexError:
        return None


for _idle in (_open, _unopened):
    os.register_at_fork(after_in_child=_idle.clear)
