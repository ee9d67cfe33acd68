from orders.models.campaign import (
    Campaign,
    Draft,
    FileOptOut,
    LeftOut,
    OptOut,
    Recipient,
    SuppressedAddress,
)
from orders.models.order import Event, Order
from orders.models.report import Report, ReportPart
from orders.models.requests import CheckoutCounter, RequestKey
from orders.models.shop import ApiKey, Product, Shop
from orders.models.webhook import Callback, Webhook

__all__ = [
    "ApiKey",
    "Callback",
    "Campaign",
    "CheckoutCounter",
    "Draft",
    "Event",
    "FileOptOut",
    "LeftOut",
    "OptOut",
    "Order",
    "Product",
    "Recipient",
    "Report",
    "ReportPart",
    "RequestKey",
    "Shop",
    "SuppressedAddress",
    "Webhook",
]
