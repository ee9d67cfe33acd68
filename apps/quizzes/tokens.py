"""An attempt's token is its signed id and issue, so checking one costs no query of its own.

The issue goes up when the attempt's code is replaced. Whatever reads the attempt compares the two.
"""

from typing import NamedTuple

from django.core.signing import BadSignature, Signer


class Claim(NamedTuple):
    attempt_id: int
    issue: int


def _signer() -> Signer:
    # A Signer also accepts what the keys in SECRET_KEY_FALLBACKS signed.
    return Signer(salt="quizzes.attempt", sep=".")


def token_for(attempt_id: int, issue: int = 0) -> str:
    return _signer().sign(f"{attempt_id}-{issue}")


def claim_in(token: str) -> Claim | None:
    try:
        attempt_id, _, issue = _signer().unsign(token).partition("-")
    except BadSignature:
        return None
    return Claim(int(attempt_id), int(issue))
