"""Erases what a shop holds about one customer. Amounts and items stay, for the accounts."""

from django.contrib.postgres.functions import RandomUUID
from django.db import transaction
from django.db.models.functions import Now

import leveling
from orders import timeline
from orders.models import Event, Recipient, Shop

_NOTE = "customer erased"


@transaction.atomic
def erase(shop: Shop, email: str, *, by: str) -> int:
    """Return the number of orders erased. Mail that has not left, failed mail too, never will."""
    if not email:
        return 0
    # This lock holds off updates and resends, but not a worker that is completing a mail.
    locked = shop.orders.select_for_update(no_key=True)
    orders = list(locked.filter(email__iexact=email).order_by("id"))
    for order in orders:
        leveling.forget(timeline.operations_of(order), note=_NOTE)
    notifications = leveling.operations(tenant=shop.slug, reference=shop.pseudonym(email))
    leveling.forget(notifications, note=_NOTE)
    _leave_campaigns(shop, email)

    shop.orders.filter(pk__in=[order.pk for order in orders]).update(
        email="", name="", tracking="", token=RandomUUID(), erased_at=Now()
    )
    Event.objects.filter(order__in=orders).update(reason="")
    Event.objects.bulk_create(Event(order=order, kind=Event.Kind.ERASED, by=by) for order in orders)
    return len(orders)


def _leave_campaigns(shop: Shop, email: str) -> None:
    listed = Recipient.objects.filter(campaign__shop=shop, email__iexact=email)
    for recipient in listed.select_related("campaign"):
        mails = leveling.operations(tenant=shop.slug, reference=recipient.campaign.reference)
        leveling.forget(mails.filter(key=str(recipient.pk)), note=_NOTE)
    listed.delete()
