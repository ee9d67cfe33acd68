from enum import StrEnum


class Priority(StrEnum):
    """Each priority has its own queue and its own pool of workers."""

    HIGH = "high"
    NORMAL = "normal"
    LOW = "low"


class Status(StrEnum):
    """What the owner of an operation is told."""

    QUEUED = "queued"
    DEFERRED = "deferred"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    UNKNOWN = "unknown"
    DEAD = "dead"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Stage(StrEnum):
    """Where unfinished work stands in the outbox."""

    READY = "ready"
    SCHEDULED = "scheduled"
    DEFERRED = "deferred"
    BLOCKED = "blocked"
    DISPATCHED = "dispatched"
    DEAD = "dead"
    UNKNOWN = "unknown"


ENDINGS = (Status.SUCCEEDED, Status.EXPIRED, Status.CANCELLED)
PARKED = (Stage.DEAD, Stage.UNKNOWN)


def status_of(stage: str, begun: bool) -> Status:
    if stage in (*PARKED, Stage.DEFERRED):
        return Status(stage)
    return Status.RUNNING if begun else Status.QUEUED
