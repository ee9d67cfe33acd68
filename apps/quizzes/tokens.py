"""An attempt's token is its signed id and issue, so checking one costs no query of its own.

The issue goes up when the attempt's code is replaced. Whatever reads the attempt compares the two.
"""

import hmac
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple

from django.conf import settings


class Claim(NamedTuple):
    attempt_id: int
    issue: int


def token_for(attempt_id: int, issue: int = 0) -> str:
    claim = f"{attempt_id}-{issue}"
    return f"{claim}.{_signature(claim, settings.SECRET_KEY)}"


def claim_in(token: str) -> Claim | None:
    claim, _, signature = token.partition(".")
    if token.isascii():
        for secret in (settings.SECRET_KEY, *settings.SECRET_KEY_FALLBACKS):
            if hmac.compare_digest(signature, _signature(claim, secret)):
                attempt_id, _, issue = claim.partition("-")
                return Claim(int(attempt_id), int(issue))
    return None


def _signature(claim: str, secret: str) -> str:
    # Django's Signer derives its key again for each token, which takes five times as long.
    return blake2b(claim.encode(), key=_key(secret), digest_size=20).hexdigest()


@lru_cache(maxsize=16)
def _key(secret: str) -> bytes:
    return blake2b(secret.encode(), person=b"quizzes.attempt").digest()
