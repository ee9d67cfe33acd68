"""The resident memory of the relay, the monitor and the pool that grades."""

import statistics
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.load import paced
from benchmarks.reporting.figure import Figure
from benchmarks.rig import school, usage
from benchmarks.rig.checks import expect
from benchmarks.rig.product import Leveling
from benchmarks.rig.rig import Rig
from benchmarks.scenarios.comparison import check_graded, grade_backlog
from benchmarks.scenarios.latency import PER_SECOND, percentile
from benchmarks.scenarios.scale import DEEPER, load_backlog

WATCHED = ("relay", "monitor", "worker-normal")
STRETCH = 10 * PER_SECOND


def memory(rig: Rig, leveling: Leveling) -> Iterator[Figure]:
    leveling.stop()  # processes keep the memory that an earlier scenario made them take
    peaks = []
    for times in (1, DEEPER):
        count = times * rig.sizes.count
        load_backlog(rig, leveling, count)
        with _sampled(leveling, every=0.5) as samples:
            grade_backlog(rig, leveling, "drain", count)
        peak = max(samples, key=Counter.total)
        peaks.append(peak.total())
        yield Figure(f"memory at {times}x the backlog", peak.total(), "MB", count, details={**peak})
    yield Figure("memory growth at 10x the backlog", 100 * (peaks[1] / peaks[0] - 1), "%")


def soak(rig: Rig, leveling: Leveling) -> Iterator[Figure]:
    count = max(int(PER_SECOND * 60 * rig.sizes.minutes), PER_SECOND)
    leveling.stop()
    leveling.reset()
    rig.school.enrol(count)
    leveling.release()
    waits = []
    with _sampled(leveling, every=min(rig.sizes.minutes, 5)) as samples:
        for sent in range(0, count, STRETCH):
            requests = rig.school.submissions(min(STRETCH, count - sent), after=sent)
            waits += paced.send(leveling.port, requests, PER_SECOND)
    school.wait_for_marks(count)
    check_graded(leveling, count)
    totals = [round(sample.total(), 1) for sample in samples]
    fifth = max(len(totals) // 5, 1)
    # The first fifth is the processes' warm-up.
    early, late = statistics.median(totals[fifth : 2 * fifth]), statistics.median(totals[-fifth:])
    yield Figure("receipt p99 over the soak", percentile(waits, 99), "ms", count)
    yield Figure("memory at the end of the soak", late, "MB", count, details={"samples": totals})
    yield Figure("memory growth over the soak", 100 * (late / early - 1), "%")


@contextmanager
def _sampled(leveling: Leveling, every: float) -> Iterator[list[Counter[str]]]:
    def watched() -> usage.Pids:
        return {name: pid for name, pid in leveling.pids().items() if name in WATCHED}

    def sample() -> None:
        while not over.wait(every):
            samples.append(usage.resident_megabytes(pids))

    pids, over = watched(), threading.Event()
    samples = [usage.resident_megabytes(pids)]
    sampler = threading.Thread(target=sample)
    sampler.start()
    try:
        yield samples
    finally:
        over.set()
        sampler.join()
    samples.append(usage.resident_megabytes(pids))
    expect(watched(), pids, "the processes that were watched")
