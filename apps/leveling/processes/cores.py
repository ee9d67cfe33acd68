"""Sibling processes divide the cores, on Linux.

Otherwise a thread that wakes often waits behind another process's, while its own core is idle.
"""

import fcntl
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import IO


@contextmanager
def own_share(claims: int, shares: int) -> Iterator[None]:
    """Keep this process's threads to a share, if one is free. The siblings have the same file."""
    with ExitStack() as claimed:
        if sys.platform == "linux":
            allowed = sorted(os.sched_getaffinity(0))
            for share in range(shares if len(allowed) >= shares else 0):
                with suppress(OSError):
                    # The lock also ends with the process, and then its successor gets it.
                    fcntl.lockf(claims, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, share)
                    claimed.callback(fcntl.lockf, claims, fcntl.LOCK_UN, 1, share)
                    claimed.callback(_keep_threads_to, allowed)
                    _keep_threads_to(allowed[share::shares])
                    break
        yield


def _keep_threads_to(cores: list[int]) -> None:
    # 0 is this thread. After a fork, Python may still hold its parent's id for it.
    others = [each for each in threading.enumerate() if each is not threading.current_thread()]
    for id in (0, *filter(None, (each.native_id for each in others))):
        if sys.platform == "linux":
            with suppress(OSError):
                os.sched_setaffinity(id, cores)


class PoolCores:
    """A pool may have more processes than cores, so each holds a share only while it needs one."""

    def __init__(self) -> None:
        self._claims: IO[bytes] | None = None
        self._shares = 0

    def divide_among(self, processes: int) -> None:
        """Call before the processes are forked."""
        if sys.platform == "linux":
            self._shares = min(processes, len(os.sched_getaffinity(0)))
            with suppress(OSError):
                self._claims = tempfile.TemporaryFile()  # noqa: SIM115

    @contextmanager
    def own_share(self) -> Iterator[None]:
        with ExitStack() as claimed:
            if self._claims:
                claimed.enter_context(own_share(self._claims.fileno(), self._shares))
            yield


pool_cores = PoolCores()
