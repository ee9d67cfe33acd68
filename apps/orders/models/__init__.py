from orders.models.campaign import Campaign, OptOut, Recipient
from orders.models.guards import Allowance, RequestKey
from orders.models.order import Event, Order
from orders.models.report import Report, ReportPart
from orders.models.shop import ApiKey, Product, Shop

__all__ = [
    "Allowance",
    "ApiKey",
    "Campaign",
    "Event",
    "OptOut",
    "Order",
    "Product",
    "Recipient",
    "Report",
    "ReportPart",
    "RequestKey",
    "Shop",
]
