"""The staff's pages. A superuser sees every shop; anyone else, the shops that list them."""

from orders.admin import campaigns, keys, orders, reports, shops

__all__ = ["campaigns", "keys", "orders", "reports", "shops"]
