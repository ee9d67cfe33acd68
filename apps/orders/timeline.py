"""An order's story: its recorded events, and what became of mails that did not leave."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext_lazy as _

import leveling
from leveling import Status
from orders.commands.confirmation import confirm
from orders.commands.updates import announce
from orders.models import Order
from orders.statuses import UNDER_WAY

LABELS = {
    "order_received": _("Order received"),
    "confirmation_sent": _("Confirmation accepted by the mail provider"),
    "confirmation_resent": _("Confirmation sent again and accepted by the mail provider"),
    "confirmation_failed": _("The confirmation could not be sent"),
    "confirmation_expired": _("The confirmation waited too long and was not sent"),
    "confirmation_unknown": _("We are checking whether the confirmation left"),
    "resend_requested": _("The shop asked for the confirmation to be sent again"),
    "shipped": _("Order shipped"),
    "cancelled": _("Order cancelled"),
    "update_sent": _("Update accepted by the mail provider"),
    "update_failed": _("The update could not be sent"),
    "update_expired": _("The update waited too long and was not sent"),
    "update_unknown": _("We are checking whether the update left"),
    "erased": _("Personal data erased"),
}
_MAILS = {confirm.name: "confirmation", announce.name: "update"}
_TROUBLES = {Status.DEAD: "failed", Status.EXPIRED: "expired", Status.UNKNOWN: "unknown"}


@dataclass(frozen=True)
class Entry:
    event: str
    at: datetime
    by: str = ""
    reason: str = ""

    @property
    def label(self) -> str:
        return str(LABELS[self.event])

    @property
    def is_trouble(self) -> bool:
        return self.event.endswith(tuple(_TROUBLES.values()))


@dataclass(frozen=True)
class Timeline:
    entries: list[Entry]
    operations: list[Any]

    @property
    def mail_is_waiting(self) -> bool:
        return any(operation.status in UNDER_WAY for operation in self.operations)


def operations_of(order: Order) -> QuerySet[Any]:
    operations = leveling.operations(tenant=order.shop.slug, reference=order.reference)
    return operations.filter(command__in=_MAILS)


def read(order: Order) -> Timeline:
    # Operations first: a mail that completes between the two reads then shows as sent.
    operations = list(operations_of(order))
    entries = [Entry("order_received", order.created_at)]
    entries += [Entry(e.kind, e.at, e.by, e.reason) for e in order.events.order_by("id")]
    entries += [
        Entry(f"{_MAILS[o.command]}_{_TROUBLES[o.status]}", o.finished_at or o.received_at)
        for o in operations
        if o.status in _TROUBLES
    ]
    entries.sort(key=lambda entry: max(entry.at, order.created_at))
    return Timeline(entries, operations)
