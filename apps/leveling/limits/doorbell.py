"""Wakes the relay sooner than its next poll. Nothing is lost if a ring goes unheard."""

import time

from redis import RedisError

from leveling.errand import Errand
from leveling.redis_client import key, redis


def _press() -> None:
    # A sorted set, so that many rings are one, and none is missed while the relay is busy.
    redis().zadd(key("doorbell"), {"ring": 0})


ring = Errand(_press, rest=0.01).request
ring_for_arrivals = Errand(_press, rest=0.04).request
"""Less often: the relay lets a stream of new work gather for longer than this anyway."""


def wait(seconds: float) -> bool:
    """Returns whether it rang."""
    try:
        return bool(redis(timeout=2).bzpopmin(key("doorbell"), timeout=seconds))
    except RedisError:
        time.sleep(min(seconds, 0.05))
        return False
