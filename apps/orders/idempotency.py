"""The Idempotency-Key rules, for a batch of requests at a time.

The engine knows a key per command. A shop's key spans all its endpoints, and is spent even when
it only repeats an order placed under another key, so the shop keeps its own record.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from django.db import transaction
from pydantic import BaseModel

from leveling import Refused, query, submitting
from orders.models import RequestKey, Shop

B = TypeVar("B", bound=BaseModel)
T = TypeVar("T")

# Waits for a twin in another transaction. The update changes nothing, and is there to return
# the first fingerprint; xmax is 0 only on a row that this statement inserted.
_CLAIM = """
    INSERT INTO orders_requestkey AS known (id, fingerprint)
    SELECT key::uuid, value::uuid FROM json_each_text(%(keys)s) ORDER BY 1
    ON CONFLICT (id) DO UPDATE SET fingerprint = known.fingerprint
    RETURNING replace(id::text, '-', ''), replace(fingerprint::text, '-', ''), xmax = 0
"""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


@dataclass
class Request(Generic[B]):
    shop: Shop
    key: str
    body: B
    target: str = ""  # what the URL names, if anything
    id: str = field(init=False)
    fingerprint: str = field(init=False)
    traceparent: str = field(init=False, default_factory=submitting)

    def __post_init__(self) -> None:
        # Without defaults, so that a new optional field does not turn old orders into conflicts.
        contents = self.body.model_dump_json(exclude_defaults=True)
        self.id = digest(f"{self.shop.slug} {self.key}")
        self.fingerprint = digest(self.target + contents)


def answer_all(
    requests: Sequence[Request[B]], handle: Callable[[list[Request[B]]], Sequence[T | Refused]]
) -> list[T | Refused]:
    """Refuse keys that were used for another body, and have `handle` answer the rest.

    `handle` sees each key once, and must itself answer a repeat as it did the first time.
    Call this in a transaction.
    """
    firsts = {request.id: request.fingerprint for request in reversed(requests)}
    claims = query(_CLAIM, keys=json.dumps(firsts))
    meant = {key: fingerprint for key, fingerprint, _ in claims}
    faithful = {r.id: r for r in requests if r.fingerprint == meant[r.id]}
    answers = dict(zip(faithful, handle(list(faithful.values())) if faithful else (), strict=True))
    if unspent := [key for key, _, new in claims if new and isinstance(answers[key], Refused)]:
        RequestKey.objects.filter(id__in=unspent).delete()
    return [answers[r.id] if r.fingerprint == meant[r.id] else key_reused() for r in requests]


def answer(request: Request[B], handle: Callable[[Request[B]], T]) -> T:
    """`answer_all` for one request, in a transaction of its own. Raises Refused."""
    with transaction.atomic():
        (result,) = answer_all([request], lambda _: [handle(request)])
        if isinstance(result, Refused):
            raise result
        return result


def key_reused() -> Refused:
    return Refused(
        422, "Key already used", "This Idempotency-Key was already used for another request."
    )
