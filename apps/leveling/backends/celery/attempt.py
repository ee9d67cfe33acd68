"""Where the messages go that Celery sends: to the outbox, or to the task that is running."""

from contextvars import ContextVar
from enum import StrEnum
from typing import Any
from uuid import uuid4

from leveling.backends.celery import chords, runs
from leveling.backends.celery.message import Message, Place
from leveling.backends.celery.outgoing import Outgoing, collected, first_call
from leveling.backends.celery.runs import Addition, digest
from leveling.core.job import Job
from leveling.core.outcomes import Reject, Retry
from leveling.core.submission import Refused, Submission
from leveling.db.sql import atomic
from leveling.outbox import accept
from leveling.workflows import growing


class Role(StrEnum):
    """What a message is to the task that sends it."""

    RETRY = "retry"
    NEXT = "next"
    """Its replacement, or the next of its chain."""
    LINK = "link"
    ERRBACK = "errback"
    PART = "part"
    """From `add_to_chord`."""


class Attempt:
    """One run of a task, and the messages that it sends."""

    def __init__(self, job: Job[Message]) -> None:
        self.job = job
        self.message = job.payload
        self.held: list[tuple[Role, Outgoing]] = []
        self._counts: dict[str, int] = {}

    def send(self, sent: Outgoing) -> None:
        if role := self._role(sent):
            # The exception of a retry would roll it back, if the task is in a transaction.
            self.held.append((role, sent))
        else:
            _write(sent, self._key_for(sent))

    def hand_on(self, failure: str | None) -> None:
        """Write what was held. `failure` says why this task has failed its chord."""
        place = self.message.place
        try:
            with atomic():
                if place is None:
                    for role, sent in self.held:
                        # A canvas has new ids each time.
                        once = f"{self.job.id}:{self._next('canvas')}"
                        key = once if sent.canvas else self._key_for(sent)
                        _write(sent, key, bounded=role != Role.RETRY)
                elif growing.hold_open([place.root, place.run]):
                    self._add_to_the_run(place, failure)
        except Refused as refusal:
            outcome = Retry if refusal.retry_after else Reject
            raise outcome(f"what follows it was refused: {refusal}") from None

    def _add_to_the_run(self, place: Place, failure: str | None) -> None:
        addition = Addition()
        for role, sent in self.held:
            # Links have no id that lasts, so each message is known by its turn.
            linked = role in (Role.LINK, Role.ERRBACK)
            name = self._next(f"{role} {_task_of(sent)}" if linked else role)
            if role == Role.RETRY:
                addition.call(place, digest(self.job.id, name), first_call(sent.members))
            elif linked:
                addition.link(place.root, digest(place.path, name), sent.members)
            elif role == Role.PART:
                # Each retry may add parts of its own.
                addition.follow(place, sent.members, digest(self.job.id, name))
            else:
                addition.follow(place, sent.members, name)
        if failure:
            chords.fail(addition, place, failure)
        addition.write()

    def _role(self, sent: Outgoing) -> Role | None:
        own, first, options = self.message, first_call(sent.members).message, sent.options
        if _replacements(first) > _replacements(own):
            return Role.NEXT
        if first.id == own.id and not sent.canvas:
            return Role.RETRY
        if own.place is None:
            return None
        # Celery's tracer names the parent. A call in the task's own code does not.
        if options.get("parent_id") == own.id:
            if options.get("chain") is not None:
                return Role.NEXT
            # It gives a priority, if only None, to what follows a success.
            return Role.LINK if "priority" in options else Role.ERRBACK
        if own.place.in_header and options.get("group_id") == own.read_headers()["group"]:
            return Role.PART if options.get("chord") else None
        return None

    def _key_for(self, sent: Outgoing) -> str:
        """The same if this job runs again, so that a retry does not fork."""
        message = first_call(sent.members).message
        return f"{self.job.id}:{self._next(digest(message.task, message.id, message.body))}"

    def _next(self, name: str) -> str:
        self._counts[name] = count = self._counts.get(name, 0) + 1
        return f"{name}:{count}"


current: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


def submit(sent: Outgoing) -> None:
    if (found := collected.get()) is not None:
        found.append(sent)
    elif attempt := current.get():
        attempt.send(sent)
    else:
        _write(sent, None)


def on_a_celery_worker(app: Any) -> bool:
    running = app.current_worker_task
    return bool(running and running.app is app and not (running.request.is_eager or current.get()))


def continues_on_a_celery_worker(app: Any, options: dict[str, Any]) -> bool:
    """Its retry or replacement stays on the broker, where no rollback can take it back."""
    if not on_a_celery_worker(app):
        return False
    running = app.current_worker_task
    replaces = options.get("replaced_task_nesting", 0) > running.request.replaced_task_nesting
    return replaces or options.get("task_id") == running.request.id


def _write(sent: Outgoing, key: str | None, *, bounded: bool = True) -> None:
    if sent.canvas:
        return runs.start(sent, key or uuid4().hex)
    command, message, at = first_call(sent.members)
    submission = Submission(message, key, reference=message.id, at=at)
    [answer] = accept.accept_each(command, [submission], bounded=bounded)
    # 422: an earlier attempt sent it, with another `eta`.
    if isinstance(answer, Refused) and answer.status != 422:
        raise answer
    return None


def _task_of(sent: Outgoing) -> str:
    return first_call(sent.members).message.task


def _replacements(message: Message) -> int:
    return message.read_headers().get("replaced_task_nesting") or 0
