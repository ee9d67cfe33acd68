"""`python -m config.serve` runs the web server, in the local stack and in a deployment alike."""

import argparse
import os
import signal
import socket
import sys
import traceback
from functools import partial
from pkgutil import resolve_name
from tempfile import NamedTemporaryFile
from typing import Any

from granian import Granian
from granian.constants import HTTPModes, Interfaces, Loops
from granian.http import HTTP1Settings
from granian.log import LogLevels

from config.server import scheduling

WORKERS = os.environ.get("WEB_WORKERS", "2")
MOST_HEADER_BYTES = 256 * 1024
# Also how long an idle connection is kept. It is longer than the edge keeps one, or the edge could
# send a request down a connection that is closing.
HEADER_SECONDS = 30.0


def serve(factory: str, host: str, port: int, workers: int) -> None:
    # Granian's processes share their port, and would share it with another server too.
    socket.create_server((host, port), family=socket.getaddrinfo(host, port)[0][0]).close()
    server = Granian(
        factory,
        address=host,
        port=port,
        workers=workers,
        interface=Interfaces.ASGINL,
        loop=Loops.uvloop,
        http=HTTPModes.http1,
        websockets=False,
        backlog=4096,
        # Only its own queue to Python. server/concurrency.py bounds the requests under way.
        backpressure=4096,
        backpressure_timeout=10_000,
        http1_settings=HTTP1Settings(
            header_read_timeout=round(HEADER_SECONDS * 1000), max_buffer_size=MOST_HEADER_BYTES
        ),
        respawn_failed_workers=True,
        workers_kill_timeout=25,
        log_level=LogLevels.warning,
        # With no handler of their own, its messages go to the site's log.
        log_dictconfig={"loggers": {}},
    )
    failures = []

    def stop_after_failure(*_: object) -> None:
        failures.append(True)
        signal.raise_signal(signal.SIGTERM)

    signal.signal(signal.SIGUSR1, stop_after_failure)
    with NamedTemporaryFile() as claims:
        server.serve(target_loader=partial(load, claims.name, workers))
    if failures:
        sys.exit("The site could not be loaded.")


def load(claims: str, workers: int, factory: str) -> Any:
    """Runs in each process. One that only exits would be started again, for ever."""
    scheduling.tune(claims, workers)
    try:
        return resolve_name(factory)()
    except Exception:
        traceback.print_exc()
        os.kill(os.getppid(), signal.SIGUSR1)
        sys.exit(1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser("python -m config.serve", description="Run the web server.")
    parser.add_argument("factory", nargs="?", default="config.server.asgi:application")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--workers", type=int, default=WORKERS)
    serve(**vars(parser.parse_args()))
