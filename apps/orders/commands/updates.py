from datetime import timedelta
from typing import Any, Literal

from pydantic import BaseModel

from leveling import Job, Skip
from leveling.mail import Mail, mail_command
from orders import letters
from orders.commands.order_mail import admin_link, current_order, record
from orders.models import Event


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
    if not order.events.filter(operation=job.id).exists():
        raise Skip("stale update")
    return letters.about_order(order, job.payload.status)


@announce.on_success
def add_to_timeline(job: Job[Update], result: Any) -> None:
    record(job, Event.Kind.UPDATE_SENT)
