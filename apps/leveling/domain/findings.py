"""Things that an operator should know, and which of them are worth an alert."""

from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from leveling.domain.contacts import OPERATOR
from leveling.domain.ladder import Level


class Kind(StrEnum):
    """In the order in which to read them: causes first, then what they have led to."""

    MONITOR = "monitor"
    RELAY = "relay"
    BROKER = "broker"
    REDIS = "redis"
    WORKERS = "workers"
    BREAKER = "breaker"
    PAUSED = "paused"
    UNDECLARED = "undeclared"
    DEAD = "dead"
    UNKNOWN = "unknown"
    LIMIT = "limit"
    ARRIVALS = "arrivals"
    LEASE = "lease"
    VACUUM = "vacuum"
    SHEDDING = "shedding"
    AGE = "age"
    DEPTH = "depth"
    ACCEPTANCE = "acceptance"
    COMPLETION = "completion"
    NOTICES = "notices"


LATENESS = (Kind.SHEDDING, Kind.AGE, Kind.DEPTH, Kind.COMPLETION)
STOPPAGES = (Kind.MONITOR, Kind.RELAY, Kind.BROKER, Kind.REDIS, Kind.WORKERS, Kind.BREAKER)
CAUSES_OF_LATENESS = (*STOPPAGES, Kind.PAUSED, Kind.LIMIT, Kind.ARRIVALS, Kind.LEASE, Kind.VACUUM)


class Rule(NamedTuple):
    heading: str
    """Of its section in the runbook."""
    hold: float | None = None
    """The seconds that it must last before anyone is alerted. None: the console only."""

    @property
    def anchor(self) -> str:
        return self.heading.lower().replace(" ", "-")


RULES = {
    Kind.MONITOR: Rule("The monitor is silent", 25),
    Kind.RELAY: Rule("The relay is silent", 25),
    Kind.BROKER: Rule("Nothing is being published", 25),
    Kind.REDIS: Rule("Redis is down", 25),
    Kind.WORKERS: Rule("A queue has no worker", 25),
    Kind.BREAKER: Rule("A provider is failing", 0),
    Kind.PAUSED: Rule("Something is paused", 0),
    Kind.UNDECLARED: Rule("No app declares a command", 600),
    Kind.DEAD: Rule("There are dead letters", 0),
    Kind.UNKNOWN: Rule("An outcome is unknown", 0),
    Kind.LIMIT: Rule("A provider is at its limit"),
    Kind.ARRIVALS: Rule("Work arrives faster than it is done"),
    Kind.LEASE: Rule("Work runs close to its lease"),
    Kind.VACUUM: Rule("A long transaction holds back vacuum"),
    Kind.SHEDDING: Rule("Shedding does not help", 0),
    Kind.AGE: Rule("Work is late", 0),
    Kind.DEPTH: Rule("Too much work is waiting", 10),
    Kind.ACCEPTANCE: Rule("Accepting is slow", 0),
    Kind.COMPLETION: Rule("Too little is done in time", 0),
    Kind.NOTICES: Rule("Alerts are not delivered"),
}


@dataclass(frozen=True)
class Finding:
    """At the level CALM it is only a remark, and never an alert."""

    kind: Kind
    subject: str
    severity: Level
    summary: str
    step: str
    owners: tuple[str, ...] = (OPERATOR,)
    mark: int = 0
    """Rises when there is more of the same."""

    @property
    def alarming(self) -> bool:
        return self.severity > Level.CALM and RULES[self.kind].hold is not None
