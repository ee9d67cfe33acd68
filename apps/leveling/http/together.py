"""Join the concurrent requests of one process into one transaction.

The first request to arrive runs at once. Those that arrive meanwhile wait, and one of them then
runs them all. So an idle site adds no delay, and a busy one pays for one commit where it had many.
"""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from django.db import connection, transaction

from leveling.store.sql import is_outage

Item = TypeVar("Item")
Result = TypeVar("Result")

LARGEST_GROUP = 200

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
        self._leading = False

    def __call__(self, item: Item) -> Result:
        request = _Request(item)
        if connection.in_atomic_block:
            self._run([request])
        else:
            self._join(request)
        if isinstance(request.result, BaseException):
            raise request.result
        return request.result

    def _join(self, request: _Request) -> None:
        request.woken.acquire()
        with self._lock:
            self._waiting.append(request)
            leads, self._leading = not self._leading, True
        if not leads and not request.woken.acquire(timeout=PATIENCE_SECONDS):
            with self._lock:
                # The leader will wake the first in line, so that one must stay.
                overtakes = request in self._waiting[1:]
                group = self._take(request) if overtakes else []
            if group:
                return self._answer(group)
            request.woken.acquire()
        if not request.answered:
            self._lead(request)
        return None

    def _lead(self, request: _Request) -> None:
        with self._lock:
            group = self._take(request)
        try:
            self._answer(group)
        finally:
            with self._lock:
                self._leading = bool(self._waiting)
                if self._waiting:
                    self._waiting[0].woken.release()

    def _take(self, first: _Request) -> list[_Request]:
        start = self._waiting.index(first)
        group = self._waiting[start : start + LARGEST_GROUP]
        del self._waiting[start : start + LARGEST_GROUP]
        return group

    def _answer(self, group: list[_Request]) -> None:
        try:
            self._run(group)
        except BaseException as error:
            for request in group:
                request.result = error
        for request in group[1:]:
            request.answered = True
            request.woken.release()

    def _run(self, group: list[_Request]) -> None:
        try:
            with transaction.atomic():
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
