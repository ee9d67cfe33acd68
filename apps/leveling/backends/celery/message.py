from datetime import datetime
from typing import Any
from uuid import UUID

from celery import Celery
from celery.utils.nodenames import gethostname
from celery.utils.time import maybe_iso8601, maybe_make_aware
from kombu import serialization
from pydantic import BaseModel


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
    """What Celery would have given its broker. `body` and `headers` are kombu's JSON."""

    task: str
    id: str
    body: str
    headers: str
    queue: str
    priority: int | None = None
    module: str = ""
    """Where the task is defined, for a worker that has not imported it."""
    place: Place | None = None

    def request(self, *, redelivered: bool = False) -> dict[str, Any]:
        """As a Celery worker makes it."""
        args, kwargs, canvas = decode(self.body)
        headers = decode(self.headers)
        delivery = {"exchange": "", "routing_key": self.queue, "priority": self.priority}
        return {
            **headers,
            **canvas,
            "args": args,
            "kwargs": kwargs,
            "hostname": gethostname(),
            "correlation_id": self.id,
            "properties": {"correlation_id": self.id, "application_headers": headers},
            "delivery_info": delivery | {"redelivered": redelivered},
        }


def encode(value: Any) -> str:
    return serialization.dumps(value, "json")[2]


def decode(text: str) -> Any:
    return serialization.loads(text, "application/json", "utf-8")


def moment(app: Celery, header: str | None) -> datetime | None:
    """The time in an `eta` or `expires` header."""
    time = maybe_iso8601(header)
    return maybe_make_aware(time, app.timezone) if time else None
