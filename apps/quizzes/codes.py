"""Printed access codes, and the personal links that carry them."""

import secrets

from django.core.signing import BadSignature, Signer
from django.urls import reverse

# Without 0, 1, I, L and O, which look alike on paper.
ALPHABET = "23456789ABCDEFGHJKMNPQRSTUVWXYZ"
LENGTH = 10
HALF = LENGTH // 2


def new_code() -> str:
    number = secrets.randbelow(len(ALPHABET) ** LENGTH)
    return "".join(ALPHABET[number // len(ALPHABET) ** n % len(ALPHABET)] for n in range(LENGTH))


def printed(code: str) -> str:
    return f"{code[:HALF]}-{code[HALF:]}"


def as_stored(typed: str) -> str:
    return "".join(filter(str.isalnum, typed)).upper()


def _signer() -> Signer:
    return Signer(salt="quizzes.link", sep=".")


def link_for(code: str) -> str:
    """Signed, so that it cannot be guessed and needs no limit."""
    return reverse("quizzes:link", args=[_signer().sign(code)])


def code_in_link(signed: str) -> str | None:
    try:
        return _signer().unsign(signed)
    except BadSignature:
        return None
