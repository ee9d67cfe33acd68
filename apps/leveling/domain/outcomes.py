"""The ways in which a handler can end, other than by returning."""

from datetime import timedelta
from enum import Enum


class Answer(Enum):
    ABSENT = "absent"


ABSENT = Answer.ABSENT
"""A reconciler's word that the call in doubt did not take effect."""


class Outcome(Exception):
    """The effect is known not to have happened. `reason` is a short cause, such as "SMTP 550"."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = str(reason)


class Retry(Outcome):
    """This item failed and may succeed later. Costs an attempt."""

    def __init__(self, reason: str = "retry", after: timedelta | None = None) -> None:
        super().__init__(reason)
        self.after = None if after is None else _wait(after)


class Throttled(Outcome):
    """The dependency asks for a pause. Costs no attempt, and holds the whole fleet."""

    def __init__(self, after: timedelta, reason: str = "throttled") -> None:
        super().__init__(reason)
        self.after = _wait(after)


class Unavailable(Outcome):
    """The dependency is down. Costs no attempt; `pause` holds it until an operator resumes it."""

    def __init__(self, reason: str = "unavailable", *, pause: bool = False) -> None:
        super().__init__(reason)
        self.pause = pause


class Reject(Outcome):
    """This item can never succeed as it is: a dead letter at once."""


class Skip(Outcome):
    """This item is no longer wanted: it ends as cancelled."""


class TimedOut(BaseException):
    """Raised into a handler at its time limit; not an Exception, so that handlers let it by."""


class LeaseLost(BaseException):
    """The work has been given to another worker, so this one must stop and write nothing."""


def _wait(after: timedelta) -> timedelta:
    # Waits often come from a provider's header, which may hold anything.
    return min(max(after, timedelta()), timedelta(days=30))
