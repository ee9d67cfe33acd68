"""Unsubscribing. A link holds no address, and keeps working after the customer is erased."""

from django.conf import settings
from django.core.signing import Signer
from django.urls import reverse

from orders.models import OptOut, Shop

_SALT = "orders.unsubscribe"


def link(shop: Shop, email: str) -> str:
    token = Signer(salt=_SALT).sign(shop.pseudonym(email))
    return settings.WEB_URL + reverse("orders:unsubscribe", args=[shop.slug, token])


def pseudonym_in(token: str) -> str:
    """Raises BadSignature for a token that we did not make."""
    return Signer(salt=_SALT).unsign(token)


def opt_out(pseudonym: str) -> None:
    OptOut.objects.get_or_create(pseudonym=pseudonym)


def has_opted_out(shop: Shop, email: str) -> bool:
    return OptOut.objects.filter(pseudonym=shop.pseudonym(email)).exists()
