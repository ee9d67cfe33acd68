"""Numbers as people type them."""

import re
from decimal import Decimal

LONGEST = 100

_SHAPE = re.compile(r"([+-]?) ?([0-9., ]+)(e[+-]?[0-9]{1,3})?")
_PLAIN = re.compile(r"[0-9]+[.,]?[0-9]*|[.,][0-9]+")
_GROUPED = re.compile(
    r"(?P<whole>[1-9][0-9]{0,2}(?P<gap>[., ])[0-9]{3}(?:(?P=gap)[0-9]{3})*)"
    r"(?:(?!(?P=gap))[.,](?P<fraction>[0-9]*))?"
)
_THOUSANDS_OR_DECIMAL = re.compile(r"[+\-−]?[1-9][0-9]{0,2},[0-9]{3}")


def read_number(typed: str, language: str) -> Decimal | None:
    """The value, or None for anything that is not a plain finite number."""
    text = " ".join(typed.split()).lower().replace("−", "-")
    if len(text) > LONGEST or not (shape := _SHAPE.fullmatch(text)):
        return None
    sign, digits, exponent = shape.groups("")
    digits = digits.strip()
    if _PLAIN.fullmatch(digits) and not comma_groups_thousands(digits, language):
        digits = digits.replace(",", ".")
    elif grouped := _GROUPED.fullmatch(digits):
        digits = f"{grouped['whole'].replace(grouped['gap'], '')}.{grouped['fraction'] or ''}"
    else:
        return None
    return Decimal(sign + digits + exponent)


def comma_groups_thousands(text: str, language: str) -> bool:
    """`3,145` is the one spelling that English and French read differently."""
    return language != "fr" and bool(_THOUSANDS_OR_DECIMAL.fullmatch(text))
