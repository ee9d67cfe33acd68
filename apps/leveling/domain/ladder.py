"""The steps by which a command's backlog changes what producers may do."""

from dataclasses import dataclass, replace
from enum import IntEnum

from leveling.domain.policy import Policy


class Level(IntEnum):
    CALM = 0
    WARN = 1
    PAGE = 2
    ESCALATE = 3


@dataclass(frozen=True)
class Pressure:
    """A command's place on the ladder. Times are Unix seconds by the database's clock."""

    level: Level = Level.CALM
    shed_share: float = 0
    since: float = 0
    reviewed_at: float = 0
    reviewed_age: float = 0


def climb(
    pressure: Pressure, policy: Policy, *, now: float, age: float, objective: float, saturated: bool
) -> Pressure:
    """Go up as soon as a threshold is passed. Everything else waits for the next review.

    `saturated` says that more workers cannot help, so that only shedding can.
    """
    thresholds = {Level.WARN: policy.warn_at * objective, Level.PAGE: policy.page_at * objective}
    reached = max((level for level, at in thresholds.items() if age >= at), default=Level.CALM)
    reviewed = replace(pressure, reviewed_at=now, reviewed_age=age)
    if reached > pressure.level:
        share = policy.shed_step if reached == Level.PAGE and saturated else 0
        return replace(reviewed, level=reached, since=now, shed_share=share)
    if pressure.level == Level.CALM or now - pressure.reviewed_at < policy.review_every * objective:
        return pressure

    rung = min(pressure.level, Level.PAGE)
    if max(age, pressure.reviewed_age) < thresholds[rung] * policy.recover_below:
        return replace(reviewed, level=Level(rung - 1), since=now, shed_share=0)
    if reached < Level.PAGE or age < pressure.reviewed_age:
        return reviewed

    if saturated:
        reviewed = replace(reviewed, shed_share=min(1, pressure.shed_share + policy.shed_step))
    if pressure.level == Level.PAGE and now - pressure.since >= policy.escalate_after * objective:
        return replace(reviewed, level=Level.ESCALATE, since=now)
    return reviewed
