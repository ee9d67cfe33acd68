import socket

import pytest

from leveling import testing
from leveling.domain import registry


@pytest.fixture(autouse=True)
def own_commands(monkeypatch):
    monkeypatch.setattr(registry, "commands", {})
    monkeypatch.setattr(registry, "duties", {})


@pytest.fixture
def clock():
    with testing.travel() as clock:
        yield clock


@pytest.fixture
def unused_port():
    """A port of our own that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
