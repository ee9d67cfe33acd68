"""Keeps the public form from mailing strangers in bulk."""

import ipaddress

from django.db import connection

from leveling import Refused
from orders.idempotency import digest
from orders.models import Shop

PER_RECIPIENT = 5

# The shop's row comes last: every checkout wants it, and holds it only until the commit.
_SPEND = """
    INSERT INTO orders_allowance AS a (id, used, since)
    SELECT id, 1, now() FROM unnest(%s::uuid[]) AS id
    ON CONFLICT (id) DO UPDATE SET
        used = CASE WHEN a.since > now() - interval '1 hour' THEN a.used + 1 ELSE 1 END,
        since = CASE WHEN a.since > now() - interval '1 hour' THEN a.since ELSE now() END
    RETURNING replace(id::text, '-', ''), used,
              ceil(extract(epoch FROM since + interval '1 hour' - now()))::int
"""


def spend(shop: Shop, visitor: str, email: str) -> None:
    """Count one checkout, or raise Refused. The caller's rollback then takes the count back."""
    limits = {
        digest(f"visitor {shop.slug} {_network(visitor)}"): shop.checkouts_per_visitor,
        digest(f"recipient {shop.slug} {_mailbox(email)}"): PER_RECIPIENT,
        digest(f"shop {shop.slug}"): shop.checkouts_per_hour,
    }
    with connection.cursor() as cursor:
        cursor.execute(_SPEND, [list(limits)])
        waits = [wait for key, used, wait in cursor.fetchall() if used > limits[key]]
    if waits:
        detail = "The checkout form has taken too many orders in the last hour."
        raise Refused(429, "Too many orders", detail, retry_after=max(waits))


def _network(visitor: str) -> str:
    """One IPv6 household has a whole /64 to choose from."""
    try:
        address = ipaddress.IPv6Address(visitor)
    except ValueError:
        return visitor
    return str(address.ipv4_mapped or ipaddress.IPv6Network((address, 64), strict=False))


def _mailbox(email: str) -> str:
    """Tags and dots give one mailbox endless spellings."""
    mailbox, _, domain = email.lower().rpartition("@")
    return f"{mailbox.partition('+')[0].replace('.', '')}@{domain}"
