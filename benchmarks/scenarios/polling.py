"""Accepting while the pupils who have handed in ask for their marks."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from benchmarks.load import paced, wrk
from benchmarks.reporting.figure import Figure, rate
from benchmarks.rig import school
from benchmarks.rig.product import Leveling
from benchmarks.rig.rig import Rig
from benchmarks.scenarios.comparison import WARM_UP
from benchmarks.scenarios.latency import PER_SECOND, percentile


def polled(rig: Rig, leveling: Leveling) -> Iterator[Figure]:
    yield from _accept(rig, leveling, "no polls", polls=0)
    yield from _accept(rig, leveling, "with polls", polls=int(PER_SECOND * rig.sizes.seconds))


def _accept(rig: Rig, leveling: Leveling, label: str, polls: int) -> Iterator[Figure]:
    leveling.reset()
    rig.school.enrol(WARM_UP + rig.sizes.count)
    requests = rig.school.submissions(WARM_UP + rig.sizes.count)
    asks = [school.poll(n % WARM_UP + 1) for n in range(polls)]
    wrk.flood(leveling.url, requests[:WARM_UP])
    with rig.metered() as cpu, ThreadPoolExecutor(1) as beside:
        began = time.time()
        polling = beside.submit(paced.send, leveling.port, asks, PER_SECOND, status=200)
        sent = wrk.flood(leveling.url, requests[WARM_UP:], rig.sizes.seconds)
    school.check_submissions(WARM_UP + sent.count)
    yield rate(f"accept, {label}", sent.count, sent.ended - sent.began, cpu)
    # The submissions may run out before the polls do.
    if waits := polling.result()[: max(2, int((sent.ended - began) * PER_SECOND))]:
        yield Figure("poll p50 while accepting", percentile(waits, 50), "ms", len(waits))
        yield Figure("poll p99 while accepting", percentile(waits, 99), "ms", len(waits))
