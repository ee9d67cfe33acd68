import pytest


@pytest.fixture(autouse=True)
def empty_redis(redis_client):
    redis_client.flushdb()
