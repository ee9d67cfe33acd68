"""What the relay, the monitor and the workers have in common as processes."""

import gc
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import Error, connections

from leveling.conf import LIBPQ_TIMEOUTS
from leveling.processes import presence

logger = logging.getLogger(__name__)


def keep_connections_open() -> None:
    """Give each thread one lasting connection, whatever suits the project's web processes."""
    connections.close_all()
    for connection in connections.all():
        connection.settings_dict["CONN_MAX_AGE"] = None
        if connection.vendor == "postgresql":
            connection.close_pool()  # type: ignore[attr-defined]
            options = LIBPQ_TIMEOUTS | connection.settings_dict["OPTIONS"]
            options.pop("pool", None)
            connection.settings_dict["OPTIONS"] = options


@contextmanager
def logging_errors(task: str) -> Iterator[None]:
    """Log a failure and go on: every step of a daemon is safe to try again."""
    try:
        yield
    except Exception as error:
        if isinstance(error, OSError):
            logger.error("Could not %s: %s: %s", task, type(error).__name__, error)
        else:
            # Its message might quote a customer, so the formatter decides whether to show it.
            logger.exception("Could not %s: %s", task, type(error).__name__)
        connections.close_all()


def serve(kind: str, step: Callable[[], None], rest: Callable[[threading.Event], object]) -> None:
    """Repeat a step until SIGTERM or SIGINT, which let it finish first."""
    keep_connections_open()
    stop = threading.Event()
    for each in (signal.SIGTERM, signal.SIGINT):
        # From a thread, since the handler may interrupt a wait that holds the event's lock.
        signal.signal(each, lambda *_: threading.Thread(target=stop.set).start())
    # A full collection would scan all the loaded code, and stop the loop for a tenth of a second.
    gc.freeze()
    beat_at = 0.0
    while not stop.is_set():
        with logging_errors(f"run the {kind}"):
            if time.monotonic() >= beat_at:
                presence.beat(kind)
                beat_at = time.monotonic() + presence.BEAT_SECONDS
            step()
            rest(stop)
            continue
        stop.wait(1)
    with suppress(Error):
        presence.leave(kind)
