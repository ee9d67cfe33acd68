"""The web server's bounds, on a real socket, in front of a small application."""

import asyncio
import http.client
import socket
import threading
from contextlib import suppress

import httpx
import pytest
import uvicorn

from config import protocol, threads
from tests.support import wait_until


@pytest.fixture
def released():
    released = threading.Event()
    yield released
    released.set()


@pytest.fixture
def entered():
    return []


@pytest.fixture
def ended():
    return []


@pytest.fixture
def port(monkeypatch, released, entered, ended):
    def django(environ, start_response):
        entered.append(path := environ["PATH_INFO"])
        start_response("200 OK", [])
        if path == "/slow":
            released.wait(60)
        yield from [b"x" * 2**20] * 100 if path == "/large" else [environ["wsgi.input"].read()]
        ended.append(path)

    monkeypatch.setattr(threads, "THREADS", 1)
    config = uvicorn.Config(
        threads.in_threads(django), http=protocol.Protocol, lifespan="off", log_config=None
    )
    server = uvicorn.Server(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = threading.Thread(target=asyncio.run, args=[server.serve([listener])])
        serving.start()
        yield listener.getsockname()[1]
        released.set()
        server.should_exit = True
        serving.join()


@pytest.fixture
def connect(port):
    opened = []

    def connect(request):
        opened.append(socket.create_connection(("127.0.0.1", port), timeout=60))
        with suppress(ConnectionError):
            opened[-1].sendall(request)
        return opened[-1]

    yield connect
    for each in opened:
        each.close()


def is_dropped(client):
    with suppress(ConnectionError):
        return client.recv(100) == b""
    return True


def test_headers_without_end_are_refused(connect):
    client = connect(b"GET / HTTP/1.1\r\nCookie: " + b"x" * 2**26)
    assert client.recv(100).startswith(b"HTTP/1.1 400")


@pytest.mark.parametrize(
    "sent", [b"", b"GET / HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf"]
)
def test_a_client_that_stops_sending_is_dropped(connect, monkeypatch, sent):
    monkeypatch.setattr(protocol, "STALL_SECONDS", 0.2)
    client = connect(sent)
    wait_until(lambda: is_dropped(client))


def test_a_client_that_stops_reading_does_not_keep_its_thread(connect, monkeypatch, ended):
    monkeypatch.setattr(protocol, "STALL_SECONDS", 0.5)
    connect(b"GET /large HTTP/1.1\r\n\r\n")
    wait_until(lambda: ended)


def test_a_client_that_waits_for_us_is_not_dropped(connect, monkeypatch, released, entered):
    monkeypatch.setattr(protocol, "STALL_SECONDS", 0.5)
    patient = connect(b"GET /slow HTTP/1.1\r\n\r\n")
    wait_until(lambda: entered)
    for _ in range(2):
        assert is_dropped(connect(b""))
    released.set()
    with http.client.HTTPResponse(patient) as response:
        response.begin()
        assert (response.status, response.read()) == (200, b"")


def test_an_offer_of_http2_is_declined_and_the_body_is_read(port):
    offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c", "HTTP2-Settings": "AAMA"}
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
        bodies = [client.post("/", content=text, headers=offer).text for text in ("one", "two")]
    assert bodies == ["one", "two"]


def test_a_tunnel_is_refused(connect):
    assert connect(b"CONNECT a:1 HTTP/1.1\r\n\r\n").recv(100).startswith(b"HTTP/1.1 400")


def test_with_every_thread_stuck_the_process_is_alive_and_late_requests_are_refused(
    connect, monkeypatch, released, entered
):
    connect(b"GET /slow HTTP/1.1\r\n\r\n")
    wait_until(lambda: entered)
    late = connect(b"GET /late HTTP/1.1\r\n\r\n")
    assert connect(b"GET /healthz HTTP/1.1\r\n\r\n").recv(100).startswith(b"HTTP/1.1 200")
    monkeypatch.setattr(threads, "LONGEST_WAIT_SECONDS", 0)
    released.set()
    assert late.recv(100).startswith(b"HTTP/1.1 503")
    assert "/late" not in entered
