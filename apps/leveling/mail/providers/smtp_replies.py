"""Whose fault an SMTP refusal is. Replies quote addresses, so only their code is passed on."""

import re
import smtplib
import ssl
from datetime import timedelta

from leveling import Reject, Retry, Throttled, Unavailable
from leveling.mail.providers.base import QUOTA_WAIT

# SMTP has no code for "slow down" and no Retry-After: providers say it in words.
_RATE = re.compile(rb"throttl|rate.?limit|rate exceeded|too many (messages|connections)", re.I)
_QUOTA = re.compile(rb"daily .*(quota|limit)|sending (quota|limit)", re.I)
_NO_RELAY = re.compile(rb"relay(ing)? (access )?(denied|not (permitted|allowed))", re.I)
_RATE_WAIT = timedelta(seconds=5)
_LOGIN_REFUSED = {530, 534, 535, 538}


def refusal_of_session(error: OSError) -> Exception:
    """A failure before any recipient was named, which would befall every mail alike."""
    if isinstance(error, smtplib.SMTPResponseException):
        code, text = error.smtp_code, error.smtp_error
        words = _without_addresses(text if isinstance(text, bytes) else text.encode())
        return _throttling(code, words) or Unavailable(f"SMTP {code}", pause=code >= 500)
    if isinstance(error, smtplib.SMTPNotSupportedError):
        return Unavailable("the SMTP server offers no TLS or no login", pause=True)
    if isinstance(error, ssl.SSLCertVerificationError):
        return Unavailable("the SMTP server's certificate is not trusted", pause=True)
    return Unavailable("cannot reach the SMTP server")


def refusal_of_mail(code: int, text: bytes) -> Exception:
    """A refusal of the recipient or of the content."""
    reason, words = f"SMTP {code}", _without_addresses(text)
    if throttled := _throttling(code, words):
        return throttled
    if code in _LOGIN_REFUSED or (code >= 500 and _NO_RELAY.search(words)):
        return Unavailable(reason, pause=True)
    if code == 421:
        return Unavailable(reason)
    return Reject(reason) if code >= 500 else Retry(reason)


def _throttling(code: int, words: bytes) -> Throttled | None:
    if _QUOTA.search(words):
        return Throttled(QUOTA_WAIT, f"SMTP {code} quota")
    if _RATE.search(words):
        return Throttled(_RATE_WAIT, f"SMTP {code} throttled")
    return None


def _without_addresses(text: bytes) -> bytes:
    """Or a customer named throttle@example.com would slow the fleet."""
    return b" ".join(word for word in text.split() if b"@" not in word)
