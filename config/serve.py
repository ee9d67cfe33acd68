"""`python -m config.serve` runs the web server, in the local stack and in a deployment alike."""

import os
import sys

# Each is one of uvicorn's own variables, so the environment can change any of them.
DEFAULTS = {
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
    # A process on a busy machine is slow, not dead.
    "UVICORN_TIMEOUT_WORKER_HEALTHCHECK": "60",
}

if __name__ == "__main__":
    argv = [sys.executable, "-m", "uvicorn", *sys.argv[1:], "config.asgi:application"]
    os.execve(sys.executable, argv, {**DEFAULTS, **os.environ})
