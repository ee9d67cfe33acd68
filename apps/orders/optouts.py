"""Unsubscribing. A link holds no address, and keeps working after the customer is erased."""

import json
from collections.abc import Collection, Container, Iterable

from django.conf import settings
from django.core.signing import Signer
from django.urls import reverse

from leveling import query
from leveling.mail import suppressions
from orders.models import OptOut, Shop

SUPPRESSIONS = {
    "bounced": "An earlier mail to this address bounced.",
    "complained": "This person reported an earlier mail as spam.",
    "unsubscribed": "This person unsubscribed at the mail provider.",
}

_BY_LINK = "Unsubscribed through a link in one of this shop's mails."
_FROM_FILE = "The file of an earlier campaign said not to mail this person."

_SALT = "orders.unsubscribe"
_ALL = """
    SELECT pseudonym, false AS from_file FROM orders_optout
    UNION ALL SELECT pseudonym, true FROM orders_fileoptout
"""
_THESE = "SELECT json_array_elements_text(%(pseudonyms)s)"
_AMONG = f"""
    SELECT pseudonym, bool_and(from_file) FROM ({_ALL}) AS optouts
    WHERE pseudonym IN ({_THESE}) GROUP BY pseudonym
"""
_ONE = f"SELECT 1 FROM ({_ALL}) AS optouts WHERE pseudonym = %(pseudonym)s"
_REMEMBER = f"""
    INSERT INTO orders_fileoptout (pseudonym, created_at)
    SELECT *, now() FROM ({_THESE}) AS listed ON CONFLICT DO NOTHING
"""
_TAKE_BACK = f"DELETE FROM orders_fileoptout WHERE pseudonym IN ({_THESE})"


def link(shop: Shop, email: str) -> str:
    token = Signer(salt=_SALT).sign(shop.pseudonym(email))
    return settings.WEB_URL + reverse("orders:unsubscribe", args=[shop.slug, token])


def pseudonym_in(token: str) -> str:
    """Raises BadSignature for a token that we did not make."""
    return Signer(salt=_SALT).unsign(token)


def opt_out(pseudonym: str) -> None:
    OptOut.objects.get_or_create(pseudonym=pseudonym)


def has_used_link(pseudonym: str) -> bool:
    return OptOut.objects.filter(pseudonym=pseudonym).exists()


def is_opted_out(pseudonym: str) -> bool:
    return bool(query(_ONE, pseudonym=pseudonym))


def among(shop: Shop, addresses: Iterable[str], *, agreed: Container[str]) -> dict[str, str]:
    """Why each of the addresses that has opted out is left out, by the address in lower case.

    For those who have `agreed` since, what an earlier file said no longer counts.
    """
    by_pseudonym = {shop.pseudonym(address): address.lower() for address in addresses}
    return {
        by_pseudonym[pseudonym]: _FROM_FILE if from_file else _BY_LINK
        for pseudonym, from_file in query(_AMONG, pseudonyms=json.dumps(list(by_pseudonym)))
        if not (from_file and by_pseudonym[pseudonym] in agreed)
    }


def follow_file(shop: Shop, *, refused: Collection[str], agreed: Collection[str]) -> None:
    """Remember what a campaign's file says. Call this in the campaign's transaction."""
    if refused or agreed:
        # Two files that disagree would otherwise deadlock.
        Shop.objects.select_for_update(no_key=True).get(pk=shop.pk)
        for statement, addresses in ((_REMEMBER, refused), (_TAKE_BACK, agreed)):
            query(statement, pseudonyms=json.dumps(list(map(shop.pseudonym, addresses))))


def suppressed(shop: Shop, addresses: Iterable[str]) -> dict[str, str]:
    """Why each of the addresses that a provider has reported gets no marketing from this shop."""
    found = suppressions.among(addresses, tenant=shop.slug)
    return {address: SUPPRESSIONS[reason] for address, reason in found.items()}
