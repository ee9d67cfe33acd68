"""The peers, and how each is run."""

import os
from dataclasses import dataclass, field, replace

# Enough to overlap commits. Requests that each commit alone gain nothing from Leveling's many.
THREADS = os.environ.get("PEER_WEB_THREADS", "4")


@dataclass(frozen=True, kw_only=True)
class Setup:
    scenarios: tuple[str, ...]
    pace: int
    """Jobs a second, roughly. It sizes the first round; a higher rate measured sizes the next."""
    worker: tuple[str, ...]
    forks: bool = False
    web: str = "benchmarks.peers.wsgi:application"
    web_settings: dict[str, str] = field(
        default_factory=lambda: {"GRANIAN_BLOCKING_THREADS": THREADS}
    )
    tables: tuple[str, ...] = ()
    """Where its jobs are kept. With none, they are in RabbitMQ."""
    unfinished: str = ""


_CELERY = Setup(
    scenarios=("accept", "orders", "drain", "mail"),
    pace=150,
    worker=("celery", "--app=benchmarks.peers.with_celery", "worker", "--without-mingle"),
    forks=True,
)
_TUNED = replace(_CELERY, worker=(*_CELERY.worker, "--without-gossip", "--without-heartbeat"))
_PGQUEUER = Setup(
    scenarios=("accept", "orders", "drain"),
    pace=2500,
    worker=("benchmarks.peers.with_pgqueuer",),
    tables=("pgqueuer", "pgqueuer_log", "pgqueuer_statistics"),
    unfinished="pgqueuer",
)

PEERS = {
    "celery": _CELERY,
    "celery-tuned": replace(_TUNED, scenarios=(*_CELERY.scenarios, "whole"), pace=600),
    "celery-batches": replace(_TUNED, scenarios=("drain",), pace=2500),
    "procrastinate": Setup(
        scenarios=("accept", "orders", "drain"),
        pace=400,
        worker=("django", "procrastinate", "worker", "--concurrency=4"),
        tables=("procrastinate_jobs", "procrastinate_events"),
        unfinished="procrastinate_jobs WHERE status <> 'succeeded'",
    ),
    "pgqueuer": _PGQUEUER,
    "pgqueuer-fastapi": replace(
        _PGQUEUER,
        scenarios=("accept", "orders", "whole"),
        pace=1000,
        web="benchmarks.peers.asgi:application",
        web_settings={"GRANIAN_INTERFACE": "asgi", "GRANIAN_BLOCKING_THREADS": "1"},
    ),
    "dbos": Setup(
        scenarios=("accept", "orders", "drain"),
        pace=200,
        worker=("benchmarks.peers.with_dbos",),
        # No foreign key joins these, and DBOS skips a step whose output is left from a past run.
        tables=(
            *("dbos.workflow_status", "dbos.operation_outputs"),
            *("dbos.workflow_input", "dbos.workflow_output"),
        ),
        unfinished="dbos.workflow_status WHERE status <> 'SUCCESS'",
    ),
}
