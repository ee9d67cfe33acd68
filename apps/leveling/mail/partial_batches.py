"""A batch in doubt that has lost some of its mails, at a provider that is asked by repeating."""

from datetime import timedelta
from typing import Any

from leveling import Job, Retry, Skip
from leveling.core.job import Request
from leveling.core.states import PARKED
from leveling.mail.providers.base import Provider
from leveling.models import OutboxEntry

WITHDRAWN = "withdrawn while in doubt, and asking could send it"


def find(
    provider: Provider, jobs: list[Job[Any]], request: Request, *, age: timedelta, asked: int
) -> list[Any]:
    """An answer for each job, as from `Provider.find`."""
    if not (wanted := [job for job in jobs if not job.withdrawn]):
        raise Skip(WITHDRAWN)
    in_doubt = OutboxEntry.objects.filter(request_id=request.id, in_doubt=True)
    if in_doubt.exclude(stage__in=PARKED).exclude(pk__in=[job.id for job in jobs]).exists():
        # If these were sent now, the others would find the key used, and become unknown.
        raise Retry("waiting for the rest of its batch")
    mails = [job.prepared["letter"] for job in wanted]
    found = iter(provider.find_rest(mails, request=str(request.id), age=age, asked=asked))
    return [Skip(WITHDRAWN) if job.withdrawn else next(found) for job in jobs]
