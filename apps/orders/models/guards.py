"""Short-lived rows that keep a request from being taken twice, or too often."""

from django.db import models
from django.db.models.functions import Now


class RequestKey(models.Model):
    """An Idempotency-Key that a shop has used, on whichever endpoint. Both ids are digests."""

    id = models.UUIDField(primary_key=True)
    fingerprint = models.UUIDField()
    created_at = models.DateTimeField(db_default=Now(), db_index=True)

    def __str__(self) -> str:
        return str(self.id)


class Allowance(models.Model):
    """How many checkouts one visitor, recipient or shop has used in its current hour."""

    id = models.UUIDField(primary_key=True)
    used = models.IntegerField()
    since = models.DateTimeField()

    def __str__(self) -> str:
        return str(self.id)
