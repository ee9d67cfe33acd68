"""An attempt's token is its signed id, so checking one costs no query."""

from django.core.signing import BadSignature, Signer


def _signer() -> Signer:
    # A Signer also accepts what the keys in SECRET_KEY_FALLBACKS signed.
    return Signer(salt="quizzes.attempt", sep=".")


def token_for(attempt_id: int) -> str:
    return _signer().sign(str(attempt_id))


def attempt_id_in(token: str) -> int | None:
    try:
        return int(_signer().unsign(token))
    except BadSignature:
        return None
