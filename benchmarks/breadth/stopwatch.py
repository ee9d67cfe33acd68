"""Times an item, and keeps what would explain a slow one: CPU, queries and the slowest of them."""

import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

from django.db import connection

from benchmarks.reporting.figure import Figure, per_item
from benchmarks.rig.rig import Rig


class Stopwatch:
    def __init__(self, rig: Rig, size: str) -> None:
        self.rig, self.size = rig, size

    def once(self, item: str, count: int, call: Callable[[], object]) -> Figure:
        """For a call that does its work in this process, on `count` things."""
        return self._measure(item, count, [call])

    def often(self, item: str, call: Callable[[int], object], times: int = 20) -> Figure:
        """The median of calls 1 to `times`. Call 0 warms up."""
        call(0)
        calls = [partial(call, number + 1) for number in range(times)]
        return self._measure(item, 1, calls)

    def elsewhere(self, item: str, count: int, call: Callable[[], object]) -> Figure:
        """For a call that waits while the stack's processes work."""
        with self.rig.metered() as cpu:
            began = time.perf_counter()
            call()
            seconds = time.perf_counter() - began
        return self._figure(item, count, seconds, per_item(cpu, count))

    def launched(self, item: str, call: Callable[[], object]) -> Figure:
        """For a call that runs a program to its end."""
        began, before = time.perf_counter(), os.times()
        call()
        cpu = {"program": sum(os.times()[2:4]) - sum(before[2:4])}
        return self._figure(item, 1, time.perf_counter() - began, per_item(cpu, 1))

    def _measure(self, item: str, count: int, calls: Sequence[Callable[[], object]]) -> Figure:
        spans, cpu_before = [], time.process_time()
        with _queries() as queries:
            for call in calls:
                began = time.perf_counter()
                call()
                spans.append(time.perf_counter() - began)
        cpu = per_item({"python": time.process_time() - cpu_before}, count * len(calls))
        figure = self._figure(item, count, statistics.median(spans), cpu)
        figure.details["queries"] = len(queries) / len(calls)
        figure.details["sql_ms"] = 1000 * sum(seconds for seconds, _ in queries) / len(calls)
        figure.details["slowest_query"] = " ".join(max(queries, default=(0, ""))[1].split())[:600]
        return figure

    def _figure(self, item: str, count: int, seconds: float, cpu: dict[str, float]) -> Figure:
        details: dict[str, object] = {"item": item, "size": self.size}
        return Figure(f"{item}, {self.size}", 1000 * seconds, "ms", count, cpu, details)


@contextmanager
def _queries() -> Iterator[list[tuple[float, str]]]:
    seen = []

    def record(execute: Callable[..., Any], statement: str, *rest: Any) -> Any:
        began = time.perf_counter()
        try:
            return execute(statement, *rest)
        finally:
            seen.append((time.perf_counter() - began, str(statement)))

    with connection.execute_wrapper(record):
        yield seen
