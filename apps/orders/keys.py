"""Shops' API keys. Only a digest is stored, so a key is seen once, when it is issued."""

import hashlib
import secrets
from contextlib import suppress

from django.db.models import QuerySet
from django.utils import timezone

from orders import shops
from orders.models import ApiKey, Shop


def issue(shop: Shop, label: str = "") -> tuple[ApiKey, str]:
    secret = f"shop_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(shop=shop, label=label, digest=_digest(secret), ending=secret[-4:])
    return key, secret


def revoke(keys: QuerySet[ApiKey]) -> int:
    revoked = keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    shops.forget()
    return revoked


def shop_of(secret: str) -> Shop | None:
    if secret.startswith("shop_"):
        with suppress(Shop.DoesNotExist):
            return shops.recent(keys__digest=_digest(secret), keys__revoked_at=None)
    return None


def _digest(secret: str) -> str:
    # A key is 256 random bits: a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
