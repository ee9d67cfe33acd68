from datetime import timedelta
from typing import Any, Literal

from pydantic import BaseModel

from leveling import Job, Skip, Throttled
from leveling.mail import Mail, mail_command
from orders import emails
from orders.commands.confirmation import confirm
from orders.commands.order_mail import admin_link, current_order, read_orders, record
from orders.models import Event
from orders.statuses import UNDER_WAY

SHORTEST_WAIT, LONGEST_WAIT = timedelta(seconds=1), timedelta(minutes=1)


class Update(BaseModel):
    reference: str
    status: Literal["shipped", "cancelled"]
    version: int


@mail_command(
    "order.update.requested",
    owner="shop",
    max_age=timedelta(days=3),
    ordering=lambda update: f"order:{update.reference}",
    link=admin_link,
)
def announce(job: Job[Update]) -> Mail:
    """Tell a customer that their order was shipped or cancelled."""
    order = current_order(job)
    events = list(order.events.order_by("id"))
    request = next((event for event in events if event.operation == job.id), None)
    if request is None:
        raise Skip("stale update")
    change = request.change or request
    if withdrawal := change.withdrawal(events):
        raise Skip(withdrawal)
    if change.tracking is not None:
        order.tracking = change.tracking
    _wait_for_confirmation(job)
    return emails.about_order(order, job.payload.status)


announce.preload(read_orders)


@announce.on_success_many
def add_to_timelines(sent: list[tuple[Job[Update], Any]]) -> None:
    record((job, Event.Kind.UPDATE_SENT) for job, _ in sent)


def _wait_for_confirmation(job: Job[Update]) -> None:
    """An ordering key on confirmations would do this too, but every order would pay for its lock.

    A dead or unknown confirmation holds nothing up: it may wait days for an operator.
    """
    if UNDER_WAY & confirm.progress(tenant=job.tenant, reference=job.reference).keys():
        waited = job.now - job.received_at
        # Raised before any call, this postpones the one mail and costs it no attempt.
        raise Throttled(min(max(waited / 2, SHORTEST_WAIT), LONGEST_WAIT), "confirmation first")
