"""Runs the spike with live progress, and reports."""

import asyncio
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import aiohttp
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn
from rich.table import Table

from config.stack.demo.scene import School, Shop
from config.stack.errors import StackError


@dataclass
class Act:
    """One application's part in the spike. Times are seconds from the first request."""

    sent: str
    made: str
    cast: School | Shop
    received_after: float = 0
    done_after: float = 0
    done: int = 0

    @property
    def size(self) -> int:
        return len(self.cast.traffic.calls)


def play(acts: list[Act], web_url: str, patience: float) -> None:
    console = Console()
    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    began = time.monotonic()
    with Progress(*columns, console=console, refresh_per_second=2) as progress:
        with ThreadPoolExecutor(1) as thread:
            sending = thread.submit(asyncio.run, send(acts, web_url, began))
            watch(acts, progress, sending, began, patience)
        sending.result()
    report(acts, console)


async def send(acts: list[Act], web_url: str, began: float) -> None:
    async def send_one(act: Act) -> None:
        await act.cast.traffic.send(session)
        act.received_after = time.monotonic() - began

    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(web_url, connector=connector) as session:
        await asyncio.gather(*map(send_one, acts))


def watch(acts: list[Act], bars: Progress, sending: Future, began: float, patience: float) -> None:
    """Until all is done, or nothing more has been done for `patience` seconds."""
    tasks = [
        (
            act,
            bars.add_task(f"{act.sent} received", total=act.size),
            bars.add_task(act.made, total=act.size),
        )
        for act in acts
    ]
    moved = time.monotonic()
    while True:
        all_sent = sending.done()
        for act, received_bar, done_bar in tasks:
            if act.done < act.size and (done := act.cast.done()) > act.done:
                moved = time.monotonic()
                act.done, act.done_after = done, moved - began
            bars.update(received_bar, completed=len(act.cast.traffic.receipts))
            bars.update(done_bar, completed=act.done)
        stalled = time.monotonic() - moved > patience
        if all_sent and (sending.exception() or stalled or all(a.done >= a.size for a in acts)):
            return
        time.sleep(0.5)


def report(acts: list[Act], console: Console) -> None:
    table = Table("", "Count", "Seconds", "A second", "Lost", "Doubled", box=None)
    for column in table.columns[1:]:
        column.justify = "right"
    faults = 0
    for act in acts:
        receipts, effects = act.cast.traffic.receipts, act.cast.effects()
        for name, counts, seconds in [
            (f"{act.sent} received", list(map(len, receipts.values())), act.received_after),
            (act.made, effects, act.done_after),
        ]:
            lost, doubled = act.size - sum(map(bool, counts)), sum(count > 1 for count in counts)
            faults += lost + doubled
            rate = f"{sum(counts) / seconds:,.0f}" if seconds else "-"
            table.add_row(
                name, f"{sum(counts):,}", f"{seconds:.1f}", rate, f"{lost:,}", f"{doubled:,}"
            )
    console.print("", table, "", sep="\n")
    if faults:
        raise StackError(f"The demo failed: {faults:,} lost or doubled. `backlog` may say why.")
    repeats = sum(act.cast.traffic.repeats for act in acts)
    console.print(
        f"{repeats:,} requests were sent twice. Nothing was lost and nothing was doubled."
    )
