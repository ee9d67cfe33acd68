"""What one call tells the circuit breaker, and its answer. `breaker.lua` holds the rules."""

from collections.abc import Sequence
from datetime import timedelta
from enum import StrEnum
from typing import NamedTuple
from uuid import uuid4

from leveling.core.causes import describe
from leveling.core.entry import Entry
from leveling.core.outcomes import LeaseLost, Outcome, Reject, Retry, Skip, Throttled, Unavailable

MOST_REPORTS = 10
"""Of a batch in which every item failed. That is enough to convince the breaker."""


class Signal(StrEnum):
    SUCCEEDED = "succeeded"
    ANSWERED = "answered"
    FAILED = "failed"
    RETRY = "retry"
    REJECTED = "rejected"
    MISCONFIGURED = "misconfigured"
    THROTTLED = "throttled"
    UNUSED = "unused"


class Report(NamedTuple):
    signal: Signal
    seconds: float = 0
    subject: str = ""
    """The item or its recipient. However often one subject fails, it counts once."""
    reason: str = ""
    asked_wait: float = 0
    confirmed: bool = False
    ended_at: float | None = None
    """By the monotonic clock. None is just now."""
    lasting_doubt: bool = False
    """It has left work in doubt that no reconciler can settle, should it not have happened."""


class Health(NamedTuple):
    breaker_open: bool = False
    broken_for: timedelta | None = None
    """For how long it has refused every item in the way that it has just refused this one."""


def reports_of(
    outcomes: Sequence[tuple[Entry, BaseException | None]], seconds: float, ended_at: float
) -> list[Report]:
    """Of one call. If any of its items succeeded, the failures of the others are their own."""
    if len(outcomes) > 1 and (good := next((each for each in outcomes if not each[1]), None)):
        certain = [each for each in outcomes if isinstance(each[1], Outcome) and each[1].confirmed]
        outcomes = [good, *certain[:1]]
    return [report_of(*each, seconds, ended_at) for each in outcomes[:MOST_REPORTS]]


def report_of(
    entry: Entry, error: BaseException | None, seconds: float, ended_at: float | None = None
) -> Report:
    """Of a run of the handler or, for an entry in doubt, of the reconciler."""
    signal = _signal_of(error, reconciling=entry.in_doubt)
    if not isinstance(error, Outcome):
        return Report(signal, seconds, entry.id.hex, ended_at=ended_at)
    return Report(
        signal,
        seconds,
        subject=uuid4().hex if error.confirmed else error.recipient or entry.id.hex,
        reason=describe(error, entry.payload).summary,
        asked_wait=error.after.total_seconds() if isinstance(error, Throttled) else 0,
        confirmed=error.confirmed,
        ended_at=ended_at,
    )


def _signal_of(error: BaseException | None, *, reconciling: bool) -> Signal:
    match error:
        case None | Retry() | Reject() if reconciling:
            return Signal.ANSWERED
        case None:
            return Signal.SUCCEEDED
        case Skip() | LeaseLost():
            return Signal.ANSWERED
        case Retry():
            return Signal.RETRY
        case Reject():
            return Signal.REJECTED
        case Throttled():
            return Signal.THROTTLED
        case Unavailable(pause=True):
            return Signal.MISCONFIGURED
        case _:
            return Signal.FAILED
