"""Which relays, monitors and workers are alive."""

import os
import socket
from datetime import timedelta

from django.db.models import QuerySet

from leveling.db import clock
from leveling.db.sql import run
from leveling.models import Process

BEAT_SECONDS = 3
SILENCE = timedelta(seconds=10)

_HOST = socket.gethostname()


def process_name(pid: int | None = None) -> str:
    return f"{_HOST}:{pid or os.getpid()}"


def worker_name(pool: int | None = None, child: int | None = None) -> str:
    """A pool's row in the table of processes, then the child of it that does the work."""
    return f"{Process.Kind.WORKER}@{process_name(pool or os.getppid())}/{child or os.getpid()}"


def beat(kind: str, *, queue: str = "", concurrency: int = 1) -> None:
    run(
        """
        INSERT INTO leveling_process (name, kind, queue, concurrency, started_at, seen_at)
        VALUES (%(name)s, %(kind)s, %(queue)s, %(concurrency)s, {now}, {now})
        ON CONFLICT (name) DO UPDATE SET seen_at = {now}, concurrency = excluded.concurrency
        """,
        name=_row_name(kind),
        kind=str(kind),
        queue=str(queue),
        concurrency=concurrency,
    )


def leave(kind: str) -> None:
    Process.objects.filter(name=_row_name(kind)).delete()


def alive(kind: str) -> QuerySet[Process]:
    return Process.objects.filter(kind=kind, seen_at__gt=clock.now() - SILENCE)


def is_leader(kind: str) -> bool:
    names = alive(kind).order_by("started_at", "name").values_list("name", flat=True)
    return names.first() == _row_name(kind)


def worker_processes() -> dict[str, int]:
    pools = run(
        """SELECT queue, sum(concurrency) FROM leveling_process
           WHERE kind = 'worker' AND seen_at > {now} - %(silence)s GROUP BY queue""",
        silence=SILENCE,
    )
    return dict(pools)


def _row_name(kind: str) -> str:
    return f"{kind}@{process_name()}"
