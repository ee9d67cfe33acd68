"""A batch in doubt that has lost some of its mails, at a provider that is asked by repeating."""

from datetime import timedelta
from functools import partial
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
    if all(job.withdrawn for job in jobs):
        raise Skip(WITHDRAWN)
    if any(job.withdrawn for job in jobs):
        # These leave first. One that was wanted again would take the used key as proof for itself.
        again = partial(Retry, "some of its batch was withdrawn", after=timedelta())
        return [Skip(WITHDRAWN) if job.withdrawn else again() for job in jobs]
    in_doubt = OutboxEntry.objects.filter(request_id=request.id, in_doubt=True)
    if in_doubt.exclude(stage__in=PARKED).exclude(pk__in=[job.id for job in jobs]).exists():
        # If these were sent now, the others would later take the used key as proof for themselves.
        raise Retry("waiting for the rest of its batch")
    mails = [job.prepared["letter"] for job in jobs]
    return provider.find_rest(mails, request=str(request.id), age=age, asked=asked)
