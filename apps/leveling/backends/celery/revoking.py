"""`revoke`, as a command. Its record also stops a retry or a step that is sent afterwards."""

import time
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from uuid import UUID, uuid4

from celery import signals, states
from celery.app.task import Context
from celery.backends.base import DisabledBackend
from celery.utils.functional import maybe_list
from pydantic import BaseModel

from leveling.api import Command, command
from leveling.backends.celery.message import Message
from leveling.backends.celery.task import Unsupported, takes_whole
from leveling.backends.celery.time_limits import stores_errors
from leveling.core import registry
from leveling.core.job import Job
from leveling.core.states import Stage
from leveling.core.submission import Submission
from leveling.db import clock
from leveling.db.sql import run_by_index
from leveling.outbox import cancel, lookup

if TYPE_CHECKING:
    from leveling.backends.celery.catalogue import Catalogue

COMMAND = "celery.revoke"

REMEMBERED = timedelta(hours=3)
"""As long as a Celery worker remembers an id."""


class Revocation(BaseModel):
    id: str


def declare(catalogue: "Catalogue") -> Command[Revocation]:
    # Its signal and a result backend outside the database cannot be rolled back.
    @command(COMMAND, owner="operator", own_transaction=True)
    def revoke(job: Job[Revocation]) -> None:
        """Cancels the waiting calls of a Celery task."""
        app, id = catalogue.app, job.payload.id
        calls = lookup.operations("", id).filter(command__in=catalogue.names())
        for call in calls.filter(ending="").exclude(entry__stage=Stage.DEAD):
            message = Message.model_validate_json(call.payload)
            cancelled = cancel.cancel(registry.commands[call.command], calls.filter(pk=call.pk))
            if cancelled and (task := app.tasks.get(message.task)):
                announce(task, message, expired=False)
        known = isinstance(app.backend, DisabledBackend) or calls.exists()
        if not known and app.backend.get_state(id) == states.PENDING:
            app.backend.mark_as_revoked(id, "revoked")

    return revoke


def broadcast(
    catalogue: "Catalogue",
    revoke: Command[Revocation],
    celerys_own: Callable[..., Any],
    command: str,
    arguments: dict[str, Any] | None = None,
    *args: Any,
    **options: Any,
) -> Any:
    """Stands in for `app.control.broadcast`, through which all remote control goes."""
    whole = takes_whole(catalogue.app)
    if command != "revoke" or not arguments:
        # A Celery worker that drains the old queues greets its peers on a connection of its own.
        if whole and not options.get("connection"):
            raise Unsupported(f"Leveling does not support Celery's remote command {command!r}.")
        return celerys_own(command, arguments, *args, **options)
    ids = [str(id) for id in maybe_list(arguments["task_id"])]
    names = catalogue.names()
    ours = whole or all(lookup.operations("", id).filter(command__in=names).exists() for id in ids)
    if ours and arguments.get("terminate"):
        raise Unsupported("Leveling does not support `terminate`: revoke without it.")
    key = f"{COMMAND}:{clock.read().astimezone(UTC):%Y-%m-%dT%H:%M:%S}"
    revoke.submit_many(
        Submission(Revocation(id=id), f"{key}:{uuid4()}", reference=id) for id in ids
    )
    return None if ours else celerys_own(command, arguments, *args, **options)


def is_revoked(job: Job[Message]) -> bool:
    """One query answers for all the jobs of a message, for a tenth of a second."""
    tenth = int(time.monotonic() * 10)
    latest = _latest_revocation(job.now, tenth)
    if latest is None or latest < job.received_at - REMEMBERED:
        return False
    return job.id in _revoked_beside(_Message(job.now, tenth, job.id))


@lru_cache(maxsize=1)
def _latest_revocation(claimed_at: datetime, tenth_of_a_second: int) -> datetime | None:
    """Found by its key, which begins with its time: operations have no index by command."""
    latest = run_by_index(
        """SELECT received_at FROM leveling_operation
           WHERE key > %(command)s || ':' AND key < %(command)s || ';' AND command = %(command)s
           ORDER BY key DESC LIMIT 1""",
        command=COMMAND,
    )
    return latest[0][0] if latest else None


@dataclass(frozen=True)
class _Message:
    claimed_at: datetime
    tenth_of_a_second: int
    any_job: UUID = field(compare=False)


@lru_cache(maxsize=1)
def _revoked_beside(message: _Message) -> set[UUID]:
    revoked = run_by_index(
        """
        SELECT call.id FROM leveling_operation AS call
        WHERE id = ANY(%(id)s::uuid || ARRAY(
                SELECT operation_id FROM leveling_outbox
                WHERE epoch = (SELECT epoch FROM leveling_outbox WHERE operation_id = %(id)s)))
            AND (SELECT true FROM leveling_operation
                 WHERE reference = call.reference AND reference > '' AND tenant = ''
                     AND command = %(command)s AND received_at > call.received_at - %(remembered)s
                 LIMIT 1)
        """,
        id=message.any_job,
        command=COMMAND,
        remembered=REMEMBERED,
    )
    return {id for (id,) in revoked}


def announce(task: Any, message: Message, *, expired: bool) -> None:
    request = Context(message.request())
    if message.place and message.place.in_header:
        # Its run finds that the part is missing, and the result backend has no count to lower.
        request.chord = None
    task.backend.mark_as_revoked(
        request.id,
        "expired" if expired else "revoked",
        request=request,
        store_result=stores_errors(task, request),
    )
    signals.task_revoked.send(task, request=request, terminated=False, signum=None, expired=expired)
