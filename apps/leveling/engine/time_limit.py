import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta

from leveling.domain.outcomes import TimedOut


@contextmanager
def time_limit(limit: timedelta) -> Iterator[None]:
    """Raise TimedOut into the block. Code that outlasts this is killed by Celery's hard limit."""
    # Only the main thread gets signals. A worker runs here; a test that drains may not.
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGALRM, _interrupt)
    timer = signal.setitimer(signal.ITIMER_REAL, limit.total_seconds())
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, *timer)
        signal.signal(signal.SIGALRM, handler)


def _interrupt(*_: object) -> None:
    raise TimedOut
