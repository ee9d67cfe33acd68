"""Where a process makes its calls: in threads, or on its one event loop."""

import asyncio
import itertools
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import Context, copy_context
from functools import cache, partial
from importlib import import_module
from queue import Empty, SimpleQueue
from typing import Any

from asgiref.sync import ThreadSensitiveContext, sync_to_async
from django.db import close_old_connections, connections

from leveling.core.dependency import AWAITED_PER_PROCESS, CALLS_PER_PROCESS, THREADS_PER_PROCESS
from leveling.processes.daemon import logging_errors
from leveling.worker import call_connections
from leveling.worker.call import Call

Ended = Callable[[Call], None]

RARELY, RECENT_CALLS = 1 / 8, 32

_querying: dict[str, float] = {}
"""The share of each command's recent calls that made a query."""


class Runner:
    def __init__(self, size: int) -> None:
        self.size = size
        self.running: set[Call] = set()

    @property
    def free(self) -> int:
        return self.size - len(self.running)

    def start(self, calls: Sequence[Call], ended: Ended) -> None:
        raise NotImplementedError


class Threads(Runner):
    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._calls: SimpleQueue[tuple[Call, Ended]] = SimpleQueue()
        self._threads = 0

    def start(self, calls: Sequence[Call], ended: Ended) -> None:
        self.running.update(calls)
        while self._threads < min(len(self.running), self.size):
            threading.Thread(target=self._serve, name="call", daemon=True).start()
            self._threads += 1
        for call in calls:
            self._calls.put((call, ended))

    def _serve(self) -> None:
        # An executor's futures would cost a quick call a fifth of its time.
        while True:
            with logging_errors("put away a call's connections"):
                with suppress(Empty):
                    while True:
                        self._make(*self._calls.get(timeout=call_connections.IDLE_SECONDS))
                call_connections.close_unused()

    def _make(self, call: Call, ended: Ended) -> None:
        name, borrowed = call.command.name, call_connections.borrow()
        try:
            call.make()
            # A failure may have come before the handler's queries.
            if borrowed.queried or not call.error:
                share = _querying.get(name, 1)
                _querying[name] = share + (borrowed.queried - share) / RECENT_CALLS
            call_connections.give_back(borrowed)
        finally:
            self.running.discard(call)
            ended(call)


class EventLoop(Runner):
    """It lasts as long as the process, so that handlers can share a client and its connections."""

    def __init__(self) -> None:
        # One message's calls, and as many that earlier messages have left.
        super().__init__(2 * AWAITED_PER_PROCESS)
        self.loop = _new_event_loop()
        self.loop.set_default_executor(ThreadPoolExecutor(CALLS_PER_PROCESS))
        self._tasks: set[asyncio.Task[Any]] = set()
        self._contexts: list[Context] = []
        self._used: set[int] = set()
        self._turns = itertools.cycle(range(CALLS_PER_PROCESS))
        for _ in range(CALLS_PER_PROCESS):
            self._spawn(self._keep_context(), Context())
        threading.Thread(target=self._run, name="calls", daemon=True).start()

    def start(self, calls: Sequence[Call], ended: Ended) -> None:
        self.running.update(calls)
        self.loop.call_soon_threadsafe(self._start, calls, ended)

    def wait_for(
        self, function: Callable[..., Any], *arguments: Any, turn: int | None = None
    ) -> Any:
        """Run a coroutine function as a call would be run."""

        def context() -> Context:
            return self._next_context() if turn is None else self._contexts[turn].copy()

        async def run() -> Any:
            return await self._spawn(function(*arguments), context())

        return asyncio.run_coroutine_threadsafe(run(), self.loop).result()

    def close_connections(self) -> None:
        while self._used:
            self.wait_for(sync_to_async(connections.close_all), turn=self._used.pop())

    def _run(self) -> None:
        while True:
            # One that a handler's own task raises would stop the loop for every other call.
            with suppress(SystemExit, KeyboardInterrupt):
                self.loop.run_forever()

    async def _keep_context(self) -> None:
        """In each, `sync_to_async` has one thread, and so Django has one connection."""
        async with ThreadSensitiveContext():
            self._contexts.append(copy_context())
            await asyncio.Event().wait()

    def _next_context(self) -> Context:
        self._used.add(turn := next(self._turns))
        return self._contexts[turn].copy()

    def _start(self, calls: Sequence[Call], ended: Ended) -> None:
        for call in calls:
            task = self._spawn(self._make(call, ended), self._next_context())
            call.cancel = partial(self.loop.call_soon_threadsafe, task.cancel)

    async def _make(self, call: Call, ended: Ended) -> None:
        await call.make_async()
        self.running.discard(call)
        ended(call)
        if any(item.error for item in call.items):
            await sync_to_async(close_old_connections)()

    def _spawn(self, coroutine: Any, context: Context) -> asyncio.Task[Any]:
        # The loop itself keeps only weak references.
        self._tasks.add(task := self.loop.create_task(coroutine, context=context))
        task.add_done_callback(self._tasks.discard)
        return task


def _new_event_loop() -> asyncio.AbstractEventLoop:
    try:
        loop: asyncio.AbstractEventLoop = import_module("uvloop").new_event_loop()
    except ImportError:
        return asyncio.new_event_loop()
    return loop


def runner_for(call: Call) -> Runner:
    """Each call may need a connection, so a handler that often uses the database gets fewer."""
    if call.awaited:
        return event_loop()
    rarely = _querying.get(call.command.name, 1) < RARELY
    return _threads(THREADS_PER_PROCESS if rarely else CALLS_PER_PROCESS)


@cache
def event_loop() -> EventLoop:
    return EventLoop()


@cache
def _threads(size: int) -> Threads:
    return Threads(size)


@cache
def threads() -> ThreadPoolExecutor:
    """For the engine's own work beside a handler in the main thread."""
    return ThreadPoolExecutor(1)


def close_threads() -> None:
    """Close the connections that were opened outside the main thread."""
    threads().submit(connections.close_all).result()
    call_connections.close_idle()
    _querying.clear()
    if event_loop.cache_info().currsize:
        event_loop().close_connections()


for _cached in (event_loop, _threads, threads):
    os.register_at_fork(after_in_child=_cached.cache_clear)
