"""Fixtures that point this process's mail at a mock provider."""

from contextlib import ExitStack
from datetime import timedelta

import pytest

from leveling.testing import drain
from tests.support.providers import SmtpServer


@pytest.fixture
def send_through(settings):
    """`send_through(ResendServer(), TIMEOUT=1)` starts the server and returns it."""
    with ExitStack() as running:

        def start(server, url=None, **options):
            running.enter_context(server)
            address = url(server) if url else server.url
            settings.LEVELING_MAIL = {"URL": address, "FROM": "shop@example.com", **options}
            return server

        yield start


@pytest.fixture
def smtp(send_through):
    return send_through(SmtpServer())


@pytest.fixture
def let_pass(clock):
    """`let_pass(minutes=10)` does the due work, moves the engine's clock, and does it again."""

    def advance(*, steps=1, working=True, **span):
        for _ in range(steps):
            if working:
                drain()
            clock.advance(timedelta(**span) / steps)
        drain()

    return advance
