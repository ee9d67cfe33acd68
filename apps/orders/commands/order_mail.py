"""What the mails about an order share. Each query runs once per mail, so it skips the ORM."""

import json
from typing import Any
from urllib.parse import urlencode

from django.db import connection
from django.urls import reverse

from leveling import Job, Skip
from orders import shops
from orders.models import Order

_THE_ORDER = "FROM orders_order WHERE shop_id = %s AND reference = %s"
_READ = f"SELECT {', '.join(f.attname for f in Order._meta.concrete_fields)} {_THE_ORDER}"
_RECORD = f"INSERT INTO orders_event (order_id, kind, operation) SELECT id, %s, %s {_THE_ORDER}"


def current_order(job: Job[Any]) -> Order:
    """The order as it is now. Raises Skip if there is nobody left to write to."""
    shop = shops.named(job.tenant)
    with connection.cursor() as cursor:
        cursor.execute(_READ, [shop.pk, job.reference])
        row = cursor.fetchone()
    if row is None:
        raise Skip("no such order")
    order = Order(*row)
    order.shop, order.lines = shop, json.loads(order.lines)
    if order.erased_at:
        raise Skip("customer erased")
    return order


def record(job: Job[Any], kind: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_RECORD, [str(kind), job.id, shops.named(job.tenant).pk, job.reference])


def admin_link(tenant: str, reference: str) -> str:
    query = urlencode({"q": reference, "shop": tenant})
    return f"{reverse('admin:orders_order_changelist')}?{query}"
