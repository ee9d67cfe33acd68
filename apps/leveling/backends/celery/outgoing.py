"""What Celery has been asked to send, before it is written."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import datetime
from typing import Any, NamedTuple

from leveling.api import Command
from leveling.backends.celery.message import Message


class Call(NamedTuple):
    command: Command[Message]
    message: Message
    at: datetime | None


class Chord(NamedTuple):
    members: list["Call | Chord"]
    """What its header sends first."""
    parts: list[Any]
    """The ids of the tasks whose results the body gets. A nested group is a list."""
    body: str


class Outgoing(NamedTuple):
    """All that one `apply_async` sends."""

    members: list[Call | Chord]
    options: Mapping[str, Any]
    canvas: str = ""
    """"chain", "group" or "chord". It is empty for a single task."""
    result_id: str = ""


collected: ContextVar[list[Outgoing] | None] = ContextVar("collected", default=None)


@contextmanager
def collecting() -> Iterator[list[Outgoing]]:
    """What is sent in the block goes into the list, and is not written."""
    found: list[Outgoing] = []
    token = collected.set(found)
    try:
        yield found
    finally:
        collected.reset(token)


def members_of(all_sent: list[Outgoing]) -> list[Call | Chord]:
    return [member for sent in all_sent for member in sent.members]


def first_call(members: list[Call | Chord]) -> Call:
    first = members[0]
    return first if isinstance(first, Call) else first_call(first.members)
