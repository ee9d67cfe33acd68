from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum


class Kind(StrEnum):
    SINGLE = "single"
    MULTIPLE = "multiple"
    TRUE_FALSE = "true_false"
    NUMERIC = "numeric"
    SHORT_TEXT = "short_text"


CHOICES = (Kind.SINGLE, Kind.MULTIPLE)


@dataclass(frozen=True)
class Option:
    """A choice to tick, or an accepted number or text. The weight is a percentage."""

    id: str
    text: str
    weight: Decimal = Decimal(100)
    tolerance: Decimal = Decimal(0)


@dataclass(frozen=True)
class Question:
    id: str
    kind: Kind
    text: str = ""
    points: Decimal = Decimal(1)
    options: tuple[Option, ...] = ()
    truth: bool | None = None
    match_case: bool = False
    ignore_accents: bool = False


def default_weight(kind: Kind, *, right: bool, right_options: int) -> Decimal:
    """Among several answers, a wrong tick takes back what a right one earns."""
    if kind != Kind.MULTIPLE:
        return Decimal(100 if right else 0)
    share = Decimal(100) / max(right_options, 1)
    return share if right else -share
