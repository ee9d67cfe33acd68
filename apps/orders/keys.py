"""Shops' API keys. Only a digest is stored, so a key is seen once, when it is issued."""

import hashlib
import secrets
import time

from django.db.models import QuerySet
from django.utils import timezone

from orders.models import ApiKey, Shop

# Spares a query per request, and is how long another process may honour a revoked key.
TRUSTED_SECONDS = 1.0
_trusted: dict[str, tuple[Shop, float]] = {}


def issue(shop: Shop, label: str = "") -> tuple[ApiKey, str]:
    secret = f"shop_{secrets.token_urlsafe(32)}"
    key = ApiKey.objects.create(shop=shop, label=label, digest=_digest(secret), ending=secret[-4:])
    return key, secret


def revoke(keys: QuerySet[ApiKey]) -> int:
    revoked = keys.filter(revoked_at=None).update(revoked_at=timezone.now())
    _trusted.clear()
    return revoked


def shop_of(secret: str) -> Shop | None:
    if not secret.startswith("shop_"):
        return None
    digest, now = _digest(secret), time.monotonic()
    if (known := _trusted.get(digest)) and now < known[1]:
        return known[0]
    shop = Shop.objects.filter(keys__digest=digest, keys__revoked_at=None).first()
    if shop:
        _trusted[digest] = shop, now + TRUSTED_SECONDS
    return shop


def _digest(secret: str) -> str:
    # A key is 256 random bits: a slow hash would add nothing.
    return hashlib.sha256(secret.encode()).hexdigest()
