"""`python -m config.serve` runs the web server, in the local stack and in a deployment alike."""

import os
import signal
import sys

import uvicorn

from config.web_processes import WebProcesses

# Each is one of uvicorn's own variables, so the environment can change any of them.
DEFAULTS = {
    "UVICORN_APP": "config.asgi:application",
    "UVICORN_FACTORY": "true",
    "UVICORN_WORKERS": "2",
    "UVICORN_LOOP": "uvloop",
    "UVICORN_HTTP": "config.protocol:Protocol",
    "UVICORN_WS": "none",
    "UVICORN_LIFESPAN": "off",
    # Only the edge is believed, by its secret: see origin.py.
    "UVICORN_PROXY_HEADERS": "false",
    "UVICORN_SERVER_HEADER": "false",
    # A path may be a personal link.
    "UVICORN_ACCESS_LOG": "false",
    "UVICORN_BACKLOG": "4096",
    "UVICORN_LIMIT_CONCURRENCY": "4096",
    # Longer than the edge keeps a connection, or it could send a request down one that is closing.
    "UVICORN_TIMEOUT_KEEP_ALIVE": "30",
    "UVICORN_TIMEOUT_GRACEFUL_SHUTDOWN": "20",
    # A process on a busy machine is slow, not dead. One that dies starting is missed for as long.
    "UVICORN_TIMEOUT_WORKER_HEALTHCHECK": "15",
}


def leave(*_: object) -> None:
    """Uvicorn raises SIGTERM again once it has stopped. Exit, so that telemetry is sent first."""
    signal.alarm(5)  # in case a thread is stuck
    sys.exit(0)


if __name__ in ("__main__", "__mp_main__"):
    signal.signal(signal.SIGTERM, leave)

if __name__ == "__main__":
    os.environ.update(DEFAULTS | os.environ)
    vars(sys.modules["uvicorn.main"])["Multiprocess"] = WebProcesses
    uvicorn.main()
