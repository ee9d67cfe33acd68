"""Uvicorn's supervisor of web processes, with two things mended."""

import socket
import sys
from functools import partial
from typing import Any

from uvicorn.config import STARTUP_FAILURE, Config
from uvicorn.supervisors import Multiprocess


class WebProcesses(Multiprocess):
    def __init__(self, config: Config, sockets: list[Any]) -> None:
        (shared,) = sockets
        spread = sys.platform == "linux" and shared.family != socket.AF_UNIX
        super().__init__(config, [_SocketEach(shared)] if spread else sockets)  # type: ignore[list-item]

    def run(self) -> None:
        super().run()
        if any(process.exitcode == STARTUP_FAILURE for process in self.processes):
            sys.exit(STARTUP_FAILURE)


class _SocketEach:
    """Becomes a socket of its own in each process that it is sent to.

    Linux spreads connections evenly over those. From a shared one, the first process to wake
    would take a whole burst.
    """

    def __init__(self, shared: socket.socket) -> None:
        with shared:
            self._address, self._family = shared.getsockname(), shared.family

    def __reduce__(self) -> Any:
        return partial(socket.create_server, family=self._family, reuse_port=True), (self._address,)
