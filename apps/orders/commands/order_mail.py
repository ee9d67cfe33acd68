"""What the mails about an order share. Each query runs once per mail, so it skips the ORM."""

import json
from typing import Any
from urllib.parse import urlencode

from django.db import connection
from django.urls import reverse

from leveling import Job, Skip
from orders.models import Order, Shop

_ORDER_FIELDS = [field.attname for field in Order._meta.concrete_fields]
_SHOP_FIELDS = [field.attname for field in Shop._meta.concrete_fields]
_THE_ORDER = """
    FROM orders_order o JOIN orders_shop s ON s.id = o.shop_id + 0
    WHERE s.slug = %s AND o.reference = %s
"""
_READ = f"""
    SELECT {", ".join(f"o.{name}" for name in _ORDER_FIELDS)},
           {", ".join(f"s.{name}" for name in _SHOP_FIELDS)}
    {_THE_ORDER}
"""
_RECORD = f"""
    INSERT INTO orders_event (order_id, kind, operation) SELECT o.id, %s, %s {_THE_ORDER}
    ON CONFLICT DO NOTHING
"""


def current_order(job: Job[Any]) -> Order:
    """The order as it is now. Raises Skip if there is nobody left to write to."""
    with connection.cursor() as cursor:
        cursor.execute(_READ, [job.tenant, job.payload.reference])
        row = cursor.fetchone()
    if row is None:
        raise Skip("no such order")
    order = Order(*row[: len(_ORDER_FIELDS)])
    order.shop = Shop(*row[len(_ORDER_FIELDS) :])
    order.lines = json.loads(order.lines)
    if order.erased_at:
        raise Skip("customer erased")
    return order


def record(job: Job[Any], kind: str) -> None:
    with connection.cursor() as cursor:
        cursor.execute(_RECORD, [str(kind), job.id, job.tenant, job.payload.reference])


def admin_link(tenant: str, reference: str) -> str:
    query = urlencode({"q": reference, "shop": tenant})
    return f"{reverse('admin:orders_order_changelist')}?{query}"
