import socket

import pytest


@pytest.fixture(autouse=True)
def engine_alone(own_commands):
    pass


@pytest.fixture
def unused_port():
    """A port of our own that refuses connections."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield reserved.getsockname()[1]
