"""How Linux runs the four threads through which a request passes in a web process."""

import os
import sys
from contextlib import ExitStack, suppress

from leveling.processes import cores

_for_life = ExitStack()


def tune(claims: str, processes: int) -> None:
    """For a process that has no threads yet. `claims` is a file that its siblings have too."""
    if sys.platform == "linux":
        with suppress(OSError):
            _let_threads_finish_their_turn()
        with suppress(OSError):
            _keep_to_own_cores(claims, processes)


def _let_threads_finish_their_turn() -> None:
    """Normally a thread that wakes interrupts the last one, which has more to pass on."""
    if os.sched_getscheduler(0) == os.SCHED_OTHER:
        os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def _keep_to_own_cores(claims: str, processes: int) -> None:
    file = os.open(claims, os.O_WRONLY | os.O_CREAT, 0o600)
    _for_life.enter_context(cores.own_share(file, processes))
