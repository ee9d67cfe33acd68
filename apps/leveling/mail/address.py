"""Mail addresses, international ones included."""

import re
from functools import lru_cache

from email_validator import ValidatedEmail, validate_email

MAX_LENGTH = 254
_ORDINARY_MAILBOX = re.compile(r"[\w+-]+(\.[\w+-]+)*", re.ASCII)


def clean_address(text: str) -> str:
    """Return the normal form of an address, or raise a ValueError that says what is wrong."""
    text = text.strip()
    if len(text) > MAX_LENGTH:
        raise ValueError(f"An address has at most {MAX_LENGTH} characters.")
    mailbox, _, domain = text.rpartition("@")
    # Checking a domain is slow, and most customers share a few.
    if _ORDINARY_MAILBOX.fullmatch(mailbox):
        return f"{mailbox}@{_domain(domain).domain}"
    return _validate(text).normalized


def wire_address(address: str) -> str:
    """Spell the domain in ASCII, so that only an accented mailbox needs SMTPUTF8."""
    if address.isascii():
        return address
    mailbox, _, domain = address.rpartition("@")
    return f"{mailbox}@{_domain(domain).ascii_domain}"


@lru_cache(maxsize=4096)
def _domain(domain: str) -> ValidatedEmail:
    return _validate(f"a@{domain}")


def _validate(address: str) -> ValidatedEmail:
    # test_environment admits the .test domain, which staging sites use, and turns DNS off.
    return validate_email(address, check_deliverability=False, test_environment=True)
