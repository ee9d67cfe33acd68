import json
from collections.abc import Sequence
from datetime import datetime
from functools import cache
from typing import Any
from uuid import UUID

from celery import Celery
from celery.utils.nodenames import gethostname
from celery.utils.time import maybe_iso8601, maybe_make_aware
from kombu import serialization
from kombu.utils import json as kombu_json
from pydantic import BaseModel

_hostname = cache(gethostname)
_parse = json.JSONDecoder().raw_decode
_NO_CANVAS = dict.fromkeys(("callbacks", "errbacks", "chain", "chord"))


class Place(BaseModel):
    """Where a task of a chain, a group or a chord stands in its run."""

    root: UUID
    """The outermost run."""
    run: UUID
    step: UUID
    path: str
    """Tells it from the other tasks of its step. Its retries have the same."""
    number: int | None = None
    """Of its step, if what follows it gets a step of its own."""
    in_header: bool = False


class Message(BaseModel):
    """What Celery would have given its broker. `body` and `headers` are kombu's JSON.

    They leave out what is as in most messages, which would be half of the row.
    """

    task: str
    id: str
    body: str
    headers: str
    queue: str
    priority: int | None = None
    module: str = ""
    """Where the task is defined, for a worker that has not imported it."""
    place: Place | None = None

    def read_headers(self) -> dict[str, Any]:
        # kombu makes a parser for each text, and needs it only for the values that it has marked.
        marked = "__type__" in self.headers
        headers = _usual_headers(self.task, self.id)
        headers.update(kombu_json.loads(self.headers) if marked else _parse(self.headers)[0])
        return headers

    def request(self, *, redelivered: bool = False) -> dict[str, Any]:
        """As a Celery worker makes it."""
        args, kwargs, *canvas = decode(self.body)
        headers = self.read_headers()
        return {
            **headers,
            **(canvas[0] if canvas else _NO_CANVAS),
            "args": args,
            "kwargs": kwargs,
            "hostname": _hostname(),
            "correlation_id": self.id,
            "properties": {"correlation_id": self.id, "application_headers": headers},
            "delivery_info": {
                "exchange": "",
                "routing_key": self.queue,
                "priority": self.priority,
                "redelivered": redelivered,
            },
        }


def encode(value: Any) -> str:
    return serialization.dumps(value, "json")[2]


def encode_body(body: Sequence[Any]) -> str:
    return encode(body[:2] if body[2] == _NO_CANVAS else body)


def encode_headers(task: str, id: str, headers: dict[str, Any]) -> str:
    """As on a broker, they do not pass through a serializer that the project has registered."""
    usual = _usual_headers(task, id)
    return kombu_json.dumps(
        {name: each for name, each in headers.items() if name not in usual or usual[name] != each}
    )


def _usual_headers(task: str, id: str) -> dict[str, Any]:
    """Stored messages rely on these values, so they must never change."""
    return {
        "lang": "py",
        "task": task,
        "id": id,
        "root_id": id,
        "parent_id": None,
        "shadow": None,
        "eta": None,
        "expires": None,
        "group": None,
        "group_index": None,
        "retries": 0,
        "timelimit": [None, None],
        "kwargsrepr": "{}",
        "ignore_result": False,
        "replaced_task_nesting": 0,
        "stamped_headers": None,
        "stamps": {},
    }


def decode(text: str) -> Any:
    return serialization.loads(text, "application/json", "utf-8")


def moment(app: Celery, header: str | None) -> datetime | None:
    """The time in an `eta` or `expires` header."""
    time = maybe_iso8601(header)
    return maybe_make_aware(time, app.timezone) if time else None
