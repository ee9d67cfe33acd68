import signal
import threading
from contextlib import suppress
from datetime import timedelta

import psycopg
from django.db import connection
from psycopg.pq import TransactionStatus

from leveling.core.outcomes import TimedOut


class time_limit:
    """Raise TimedOut into the block. Code that outlasts this is killed by Celery's hard limit.

    Inside another limit it costs little, and that one's clock stands still. Zero is no limit.
    """

    _handling = False
    """Asking `signal` for the present handler would cost a quick job a fifth of its time."""

    def __init__(self, limit: timedelta) -> None:
        self._seconds = limit.total_seconds()
        # Only the main thread gets signals. A worker runs here; a test that drains may not.
        self._possible = threading.current_thread() is threading.main_thread()

    def __enter__(self) -> None:
        if self._possible:
            self._outermost = not time_limit._handling
            if self._outermost:
                self._handler = signal.signal(signal.SIGALRM, _interrupt)
                time_limit._handling = True
            self._timer = signal.setitimer(signal.ITIMER_REAL, self._seconds)

    def __exit__(self, kind: object, *_: object) -> None:
        if self._possible:
            try:
                signal.setitimer(signal.ITIMER_REAL, *self._timer)
            finally:
                if self._outermost:
                    time_limit._handling = False
                    signal.signal(signal.SIGALRM, self._handler)
            if kind is TimedOut:
                _abandon_query()


def _abandon_query() -> None:
    """A query that was interrupted would run on in the server, and keep its locks."""
    session = connection.connection
    if session and session.info.transaction_status == TransactionStatus.ACTIVE:
        with suppress(psycopg.Error):
            session.cancel_safe(timeout=1)
        connection.close()


def _interrupt(*_: object) -> None:
    raise TimedOut
