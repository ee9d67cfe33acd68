"""`python -m config.serve` runs the web server, in the local stack and in a deployment alike."""

import os
import socket
import sys
from functools import partial
from typing import Any

import uvicorn

# Each is one of uvicorn's own variables, so the environment can change any of them.
DEFAULTS = {
    "UVICORN_APP": "config.asgi:application",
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


class SocketEach:
    """Becomes a socket of its own in each process that it is sent to.

    Linux spreads connections evenly over those. From a shared one, the first process to wake
    would take a whole burst.
    """

    def __init__(self, config: uvicorn.Config) -> None:
        family = socket.AF_INET6 if ":" in config.host else socket.AF_INET
        self._listen = partial(socket.create_server, (config.host, config.port), family=family)
        self._listen().close()  # fails if another server has the port, which it could else share

    def __reduce__(self) -> Any:
        return partial(self._listen, reuse_port=True), ()


if __name__ == "__main__":
    os.environ.update(DEFAULTS | os.environ)
    if sys.platform == "linux":
        uvicorn.Config.bind_socket = lambda config: SocketEach(config)  # type: ignore[assignment,return-value]
    uvicorn.main()
