from datetime import timedelta
from typing import Any

from pydantic import BaseModel

from leveling import Job, Skip
from leveling.mail import Mail, mail_command
from orders import emails
from orders.commands.order_mail import admin_link, current_order, read_orders, record
from orders.models import Event, Order


class Confirmation(BaseModel):
    reference: str
    resend: bool = False


@mail_command(
    "order.confirmation.requested",
    owner="shop",
    objective=timedelta(minutes=5),
    max_age=timedelta(days=3),
    link=admin_link,
)
def confirm(job: Job[Confirmation]) -> Mail:
    """Send an order's confirmation."""
    order = current_order(job)
    if order.status == Order.Status.CANCELLED:
        raise Skip("order cancelled")
    # Staff resent a confirmation that was in doubt, and now an operator is trying it again.
    if job.prepared and _was_resent(order, since=job):
        raise Skip("already resent")
    return emails.about_order(order, "confirmation")


confirm.preload(read_orders)


@confirm.on_success_many
def add_to_timelines(sent: list[tuple[Job[Confirmation], Any]]) -> None:
    first, again = Event.Kind.CONFIRMATION_SENT, Event.Kind.CONFIRMATION_RESENT
    record((job, again if job.payload.resend else first) for job, _ in sent)


def _was_resent(order: Order, since: Job[Confirmation]) -> bool:
    resends = order.events.filter(kind=Event.Kind.RESEND_REQUESTED, change=None)
    latest = resends.order_by("id").last()
    return latest is not None and latest.operation != since.id
