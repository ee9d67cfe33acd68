import pytest

from leveling.engine.gate import gate
from leveling.telemetry import counters


@pytest.fixture(autouse=True)
def empty_redis(redis_client):
    counters.flush()
    redis_client.flushdb()
    gate.reset()
