"""The CPU time and memory of named processes, each with its descendants."""

import contextlib
import time
from collections import Counter
from collections.abc import Callable

import psutil

Pids = dict[str, int]


def _total(pids: Pids, measure: Callable[[psutil.Process], float]) -> Counter[str]:
    totals: Counter[str] = Counter()
    names = {pid: name for name, pid in pids.items()}
    parents = {process.pid: process.info["ppid"] for process in psutil.process_iter(["ppid"])}
    for pid in parents:
        ancestor = pid
        while ancestor and ancestor not in names:
            ancestor = parents.get(ancestor, 0)
        if ancestor:
            with contextlib.suppress(psutil.NoSuchProcess):
                totals.update({names[ancestor]: measure(psutil.Process(pid))})
    return totals


def cpu_seconds(pids: Pids) -> Counter[str]:
    """Includes children that have ended, such as PostgreSQL's for a closed connection."""
    return _total(pids, lambda process: sum(process.cpu_times()[:4]))


def resident_megabytes(pids: Pids) -> Counter[str]:
    return _total(pids, lambda process: process.memory_info().rss / 2**20)


def settle(pids: Pids, patience: float = 30) -> None:
    """Wait until processes that have just started are done importing."""
    give_up, before = time.monotonic() + patience, cpu_seconds(pids).total()
    while time.monotonic() < give_up:
        time.sleep(0.25)
        before, earlier = cpu_seconds(pids).total(), before
        if before - earlier < 0.035:
            return
