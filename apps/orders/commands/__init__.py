"""The work that the shop hands to the engine."""

from orders.commands import campaigns, confirmation, housekeeping, notifications, reports, updates

__all__ = ["campaigns", "confirmation", "housekeeping", "notifications", "reports", "updates"]
