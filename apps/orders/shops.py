"""Finds shops without a query for each request and each mail."""

import time
from typing import Any

from django.db.models.signals import post_save
from django.dispatch import receiver

from orders.models import Shop

# Also how long another process may go on honouring a revoked key.
FRESH_SECONDS = 1.0
_found: dict[tuple[Any, ...], tuple[Shop, float]] = {}


def named(slug: str) -> Shop:
    return recent(slug=slug)


def recent(**lookup: Any) -> Shop:
    """The shop that matched within the last second. Raises Shop.DoesNotExist."""
    key, now = tuple(lookup.items()), time.monotonic()
    found = _found.get(key)
    if found is None or found[1] <= now:
        found = _found[key] = Shop.objects.get(**lookup), now + FRESH_SECONDS
    return found[0]


@receiver(post_save, sender=Shop)
def forget(**kwargs: Any) -> None:
    _found.clear()
