"""Whether the promises held."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator

from drills.evidence import Evidence

ORDERED = ("step:", "update:")


def check(evidence: Evidence) -> dict[str, list[str]]:
    """What broke each promise: nothing, in a drill that passes."""
    names = {id: name for name, id in evidence.receipts.items()}
    effects = evidence.effects + [names.get(id, id) for id in evidence.mails]
    done = Counter(effects)
    return {
        "lost": list(_lost(evidence, done)),
        "done twice": [name for name, times in done.items() if times > 1],
        "never asked for": [
            *(name for name in done if name not in evidence.receipts),
            *(id for id in evidence.statuses if id not in names),
        ],
        "out of order": list(_out_of_order(effects)),
        "needless doubt": list(_needless_doubt(evidence)),
        "flood": list(_flood(evidence)),
    }


def busiest_second(calls: list[float]) -> int:
    calls = sorted(calls)
    return max((bisect_left(calls, at + 1) - place for place, at in enumerate(calls)), default=0)


def _lost(evidence: Evidence, done: Counter[str]) -> Iterator[str]:
    for name, id in evidence.receipts.items():
        found = evidence.statuses.get(id, "not in the database"), name in done
        if found != (("dead", False) if name.startswith("poison:") else ("succeeded", True)):
            yield f"{name} is {found[0]}, with {done[name]} effects"


def _out_of_order(effects: list[str]) -> Iterator[str]:
    latest: dict[str, int] = {}
    for name in effects:
        if name.startswith(ORDERED):
            series, _, place = name.rpartition(":")
            if int(place) < latest.get(series, 0):
                yield f"{name} came after {series}:{latest[series]}"
            latest[series] = int(place)


def _needless_doubt(evidence: Evidence) -> Iterator[str]:
    if (most := evidence.most_doubts_of_one_worker) > evidence.concurrency:
        yield f"one worker left {most} calls in doubt"
    if evidence.unknown > evidence.concurrency * evidence.faults_that_cut_calls:
        yield f"{evidence.unknown} unknown after {evidence.faults_that_cut_calls} such faults"


def _flood(evidence: Evidence) -> Iterator[str]:
    # A frozen worker's permits lapse and go to others, yet it may finish its calls once woken.
    woken = evidence.concurrency * evidence.a_worker_was_frozen
    if (peak := busiest_second(evidence.calls)) > evidence.per_second + woken:
        yield f"{peak} calls in one second"
    if evidence.most_calls_at_once > evidence.concurrency + woken:
        yield f"{evidence.most_calls_at_once} calls at once"
