"""What the mails about an order share. These queries run all day, so they skip the ORM."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlencode

from django.db import DEFAULT_DB_ALIAS
from django.urls import reverse
from pydantic_core import to_json

from leveling import Job, Skip, query
from orders import shops
from orders.models import Order

_COLUMNS = [field.attname for field in Order._meta.concrete_fields]
# In both, the LIMIT keeps it a look-up for each row, whatever the table's statistics say.
_READ = f"""
    SELECT found.* FROM json_to_recordset(%(rows)s) AS wanted (shop bigint, reference text),
        LATERAL (SELECT {", ".join(_COLUMNS)} FROM orders_order
                 WHERE shop_id = wanted.shop AND reference = wanted.reference LIMIT 1) AS found
"""
_RECORD = """
    INSERT INTO orders_event (order_id, kind, operation)
    SELECT found.id, kind, operation
    FROM json_to_recordset(%(rows)s)
        AS new (shop bigint, reference text, kind text, operation uuid),
        LATERAL (SELECT id FROM orders_order
                 WHERE shop_id = new.shop AND reference = new.reference LIMIT 1) AS found
"""


def read_orders(jobs: list[Job[Any]]) -> list[Order | None]:
    keys = [(shops.named(job.tenant).pk, job.reference) for job in jobs]
    wanted = [{"shop": shop, "reference": reference} for shop, reference in keys]
    rows = query(_READ, rows=to_json(wanted).decode())
    orders = (Order.from_db(DEFAULT_DB_ALIAS, _COLUMNS, row) for row in rows)
    # Two mails about one order each get their own, since a mail may change it.
    found = defaultdict(list)
    for order in orders:
        found[order.shop_id, order.reference].append(order)
    return [found[key].pop() if found[key] else None for key in keys]


def current_order(job: Job[Any]) -> Order:
    """The order that `read_orders` found. Raises Skip if there is nobody left to write to."""
    order: Order | None = job.preloaded
    if order is None:
        raise Skip("no such order")
    order.shop = shops.named(job.tenant)
    if order.erased_at:
        raise Skip("customer erased")
    return order


def record(sent: Iterable[tuple[Job[Any], str]]) -> None:
    """Add a line of this kind to the timeline of each job's order."""
    rows = [
        {
            "shop": shops.named(job.tenant).pk,
            "reference": job.reference,
            "kind": kind,
            "operation": job.id,
        }
        for job, kind in sent
    ]
    query(_RECORD, rows=to_json(rows).decode())


def admin_link(tenant: str, reference: str) -> str:
    search = urlencode({"q": reference, "shop": tenant})
    return f"{reverse('admin:orders_order_changelist')}?{search}"
