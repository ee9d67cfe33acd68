import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.table import Table

TEACHERS_PATIENCE = 10


class Report:
    def __init__(self, pupils: int) -> None:
        self.faults: Counter[str] = Counter()
        self._pupils = pupils
        self._console = Console(width=100)
        columns = ["Step", "Seconds", "Pupils/s", "Requests", "Median ms", "99% ms"]
        self._table = Table(*columns, title=f"A sitting of {pupils:,} pupils")

    def expect(self, holds: object, fault: str) -> None:
        if not holds:
            self.faults[fault] += 1

    @contextmanager
    def step(self, name: str, *, within: float = float("inf")) -> Iterator[list[float]]:
        """Times the block. It may add the duration of each request to the list."""
        self._console.print(f"{name}…", style="dim")
        waits: list[float] = []
        began = time.perf_counter()
        yield waits
        seconds = time.perf_counter() - began
        self.expect(seconds < within, f"{name}: {within} s or more")
        waits.sort()
        ranks = [f"{waits[int(len(waits) * q)] * 1000:.0f}" for q in (0.5, 0.99) if waits]
        requests = f"{len(waits):,}" if waits else ""
        self._table.add_row(
            name, f"{seconds:.2f}", f"{self._pupils / seconds:,.0f}", requests, *ranks
        )

    def show(self) -> bool:
        self._console.print(self._table)
        for fault, times in self.faults.items():
            self._console.print(f"FAILED ({times}×) {fault}", style="red", markup=False)
        if not self.faults:
            self._console.print("No refusal, and every mark is right.", style="green")
        return not self.faults
