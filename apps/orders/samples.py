"""A shop to try things with."""

import secrets
from decimal import Decimal

from django.db import transaction

from orders import keys
from orders.models import Product, Shop

_PRODUCTS = {"Enamel mug": "19.90", "Loose-leaf tea, 100 g": "8.50", "Cast-iron teapot": "64.00"}


@transaction.atomic
def create_shop() -> tuple[Shop, str]:
    """Return a new shop and its API key."""
    taken = Shop.objects.filter(slug="sample").exists()
    slug = f"sample-{secrets.token_hex(4)}" if taken else "sample"
    shop = Shop.objects.create(slug=slug, name="Sample Shop", reply_to="help@example.com")
    Product.objects.bulk_create(
        Product(shop=shop, name=name, price=Decimal(price)) for name, price in _PRODUCTS.items()
    )
    return shop, keys.issue(shop, "sample")[1]
