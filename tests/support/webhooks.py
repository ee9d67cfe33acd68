"""Endpoints on loopback, and a network in which nothing else can be looked up or reached."""

import socket
from contextlib import ExitStack

import pytest

from leveling import webhooks
from tests.support.listener import LOOPBACK, Listener


@pytest.fixture
def loopback_only(monkeypatch, settings):
    """Allows webhooks to loopback. Names under .test lead there, and no other name exists."""
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def fake_look_up(host, *arguments, **options):
        if host not in (LOOPBACK, "localhost") and not host.endswith(".test"):
            raise socket.gaierror(socket.EAI_NONAME, "unknown")
        return look_up(LOOPBACK, *arguments, **options)

    def checked_connect(self, address):
        assert self.family == socket.AF_UNIX or address[0] == LOOPBACK, address
        return connect(self, address)

    monkeypatch.setattr(socket, "getaddrinfo", fake_look_up)
    monkeypatch.setattr(socket.socket, "connect", checked_connect)
    settings.LEVELING_WEBHOOKS = {"ALLOWED_NETWORKS": [LOOPBACK]}


@pytest.fixture
def listen(loopback_only, monkeypatch):
    """`listen()` starts a Listener."""
    monkeypatch.setattr(webhooks.endpoints, "ABSENCE_SECONDS", 0)
    with ExitStack() as running:
        yield lambda **options: running.enter_context(Listener(**options))


@pytest.fixture
def listener(listen):
    return listen()
