"""Keeps a web process's connection pool fit for use across a restart of PostgreSQL."""

import select
import threading
import time

import psycopg
from django.db import connection
from psycopg_pool import ConnectionPool

SWEEP_SECONDS = 2


def sweep_in_background() -> None:
    """Left to requests, dead connections are found one by one, with a growing wait after each."""
    pool = connection.pool  # type: ignore[attr-defined]

    def sweep() -> None:
        while True:
            time.sleep(SWEEP_SECONDS)
            if not pool.closed:
                pool.check()

    if pool:
        pool._check = _refuse_if_closed
        threading.Thread(target=sweep, name="pool-sweeper", daemon=True).start()


def _refuse_if_closed(idle: psycopg.Connection) -> None:
    """Spares each loan the pool's round trip: an idle connection hears only of its own end."""
    events = select.poll()
    events.register(idle.fileno(), select.POLLIN)
    if events.poll(0):
        ConnectionPool.check_connection(idle)
