"""Join the concurrent requests of one process into one transaction.

The first request to arrive runs at once. Those that arrive meanwhile wait, and one of them then
runs them all. So an idle site adds no delay, and a busy one pays for one commit where it had many.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from django.db import connection

from leveling.store.sql import atomic, is_outage

Item = TypeVar("Item")
Result = TypeVar("Result")

# A group that waits on a locked row must not hold up every other request.
PATIENCE_SECONDS = 0.25


@dataclass(slots=True, eq=False)
class _Request:
    item: Any
    result: Any = None
    answered: bool = False
    woken: threading.Lock = field(default_factory=threading.Lock)


class together(Generic[Item, Result]):
    """Call a function of many items with one. It returns a result or an exception for each."""

    def __init__(self, function: Callable[[list[Item]], Sequence[Result | Exception]]) -> None:
        self.many = function
        self._lock = threading.Lock()
        self._waiting: list[_Request] = []
        self._leader: _Request | None = None

    def __call__(self, item: Item) -> Result:
        request = _Request(item)
        if connection.in_atomic_block:
            self._run([request])
        elif group := self._join(request):
            self._lead(request, group)
        if isinstance(request.result, BaseException):
            raise request.result
        return request.result

    def _join(self, request: _Request) -> list[_Request]:
        """Wait to be answered, or to become the leader of the group that is then returned."""
        request.woken.acquire()
        with self._lock:
            self._waiting.append(request)
            self._leader = self._leader or request
        if self._leader is not request:
            _give_back_pooled_connection()
            request.woken.acquire(timeout=PATIENCE_SECONDS)
        if not request.answered:
            with self._lock:
                if request in self._waiting:
                    group, self._waiting, self._leader = self._waiting, [], request
                    return group
        while not request.answered:
            request.woken.acquire()
        return []

    def _lead(self, leader: _Request, group: list[_Request]) -> None:
        try:
            self._run(group)
        except BaseException as error:
            for request in group:
                request.result = error
        for request in group:
            request.answered = True
            _wake(request)
        with self._lock:
            if self._leader is leader:
                self._leader = self._waiting[0] if self._waiting else None
                if self._leader:
                    _wake(self._leader)

    def _run(self, group: list[_Request]) -> None:
        try:
            with atomic():
                results = self.many([request.item for request in group])
                for request, result in zip(group, results, strict=True):
                    request.result = result
        except Exception as error:
            if len(group) == 1:
                group[0].result = error
            elif is_outage(error) and not (connection.connection and connection.is_usable()):
                raise
            else:
                for request in group:
                    self._run([request])


def _give_back_pooled_connection() -> None:
    """Waiting requests could otherwise hold the whole pool, and their leader would find none."""
    if connection.connection is not None and getattr(connection, "pool", None):
        connection.close()


def _wake(request: _Request) -> None:
    # It may be awake already, as the next leader that another has just overtaken.
    with suppress(RuntimeError):
        request.woken.release()
