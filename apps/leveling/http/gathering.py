"""Collect what arrives at about the same time, and work on it as one group.

An item that finds nothing under way starts at once, and those that come meanwhile form the next
group. So an idle site adds no delay, and a busy one pays for one commit where it had many.
"""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, TypeVar

from django.db import close_old_connections

Item = TypeVar("Item")
Result = TypeVar("Result")
Group = list[tuple[Any, asyncio.Future[Any]]]

LARGEST_GROUP = 500
# A transaction costs as much as twenty more items in it, so a busy site lets its groups fill.
FILLING_SECONDS = 0.003
# A group that waits on a locked row must not hold up every other request.
PATIENCE_SECONDS = 0.25
MOST_GROUPS_AT_ONCE = 64


class Gathering(Generic[Item, Result]):
    """For the use of one event loop. `work` runs in a thread, and has a result for each item."""

    def __init__(self, work: Callable[[list[Item]], Sequence[Result]]) -> None:
        self._work = work
        self._threads = ThreadPoolExecutor(MOST_GROUPS_AT_ONCE, "group")
        self._waiting: Group = []
        self._awaited: Group | None = None
        self._expected = 1
        self._next_start: asyncio.Handle | None = None

    def join(self, item: Item) -> asyncio.Future[Result]:
        future = asyncio.get_running_loop().create_future()
        self._waiting.append((item, future))
        if self._awaited is None and len(self._waiting) in (1, self._expected):
            self._start_when_full()
        return future

    def _start_when_full(self) -> None:
        self._start_in(0 if len(self._waiting) >= self._expected else FILLING_SECONDS)

    def _start_in(self, seconds: float) -> None:
        if self._next_start:
            self._next_start.cancel()
        self._next_start = asyncio.get_running_loop().call_later(seconds, self._start)

    def _start(self) -> None:
        self._awaited = self._waiting[:LARGEST_GROUP] or None
        if self._awaited:
            del self._waiting[:LARGEST_GROUP]
            self._start_in(PATIENCE_SECONDS)
            self._threads.submit(self._run, self._awaited, asyncio.get_running_loop())

    def _run(self, group: Group, loop: asyncio.AbstractEventLoop) -> None:
        outcome: Sequence[Result] | BaseException
        try:
            try:
                outcome = self._work([item for item, _ in group])
            finally:
                close_old_connections()
        except BaseException as error:
            outcome = error
        loop.call_soon_threadsafe(self._finish, group, outcome)

    def _finish(self, group: Group, outcome: Sequence[Result] | BaseException) -> None:
        if group is self._awaited:
            self._awaited = None
            # The next group is full once it has as many as were in the house this time.
            self._expected = min(len(group) + len(self._waiting), LARGEST_GROUP)
            if self._waiting:
                self._start_when_full()
        for place, (_, future) in enumerate(group):
            if future.cancelled():
                continue
            if isinstance(outcome, BaseException):
                future.set_exception(outcome)
            else:
                future.set_result(outcome[place])
