"""Wakes the relay sooner than its next poll. Nothing is lost if a ring goes unheard."""

import time

from redis import RedisError

from leveling.errand import Errand
from leveling.redis_client import key, redis

# A sorted set, so that many rings are one, and none is missed while the relay is busy.
ring = Errand(lambda: redis().zadd(key("doorbell"), {"ring": 0}), rest=0.01).request


def wait(seconds: float) -> bool:
    """Returns whether it rang."""
    try:
        return bool(redis(timeout=2).bzpopmin(key("doorbell"), timeout=seconds))
    except RedisError:
        time.sleep(min(seconds, 0.05))
        return False
