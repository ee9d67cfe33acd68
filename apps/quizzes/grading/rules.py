"""One rule per kind of question: from any answer at all to a percentage of the points."""

from collections.abc import Callable
from decimal import MAX_PREC, Context, Decimal
from functools import partial

from .numbers import read_number
from .questions import Kind, Question
from .text import fold, literal_parts, matches

Rule = Callable[[object], Decimal]

NOTHING = Decimal(0)
EVERYTHING = Decimal(100)
# Weights are typed rounded: three times 33.33 means 100.
ROUNDING_SLACK = Decimal("0.5")

_EXACT = Context(prec=MAX_PREC)
_TRUTHS = {"true": True, "false": False}


def rule_for(question: Question, language: str) -> Rule:
    match question.kind:
        case Kind.SINGLE:
            return _single(question)
        case Kind.MULTIPLE:
            return _multiple(question)
        case Kind.TRUE_FALSE:
            return _true_false(question)
        case Kind.NUMERIC:
            return _numeric(question, language)
        case Kind.SHORT_TEXT:
            return _short_text(question)


def _typed(answer: object) -> str:
    """A JSON number counts as its digits; anything else that is not text counts as blank."""
    return str(answer) if type(answer) in (str, int, float) else ""


def _single(question: Question) -> Rule:
    weights = {option.id: option.weight for option in question.options}
    return lambda answer: weights.get(_typed(answer), NOTHING)


def _multiple(question: Question) -> Rule:
    def rule(answer: object) -> Decimal:
        ticked = set(map(_typed, answer if isinstance(answer, list) else [answer]))
        total = sum((option.weight for option in question.options if option.id in ticked), NOTHING)
        return EVERYTHING if total >= EVERYTHING - ROUNDING_SLACK else max(total, NOTHING)

    return rule


def _true_false(question: Question) -> Rule:
    def rule(answer: object) -> Decimal:
        said = answer if isinstance(answer, bool) else _TRUTHS.get(_typed(answer).lower())
        return EVERYTHING if said is not None and said == question.truth else NOTHING

    return rule


def _numeric(question: Question, language: str) -> Rule:
    intervals = [
        (_EXACT.subtract(key, option.tolerance), _EXACT.add(key, option.tolerance), option.weight)
        for option in question.options
        for key in [Decimal(option.text)]
    ]

    def rule(answer: object) -> Decimal:
        value = read_number(_typed(answer), language)
        if value is None:
            return NOTHING
        return next((weight for low, high, weight in intervals if low <= value <= high), NOTHING)

    return rule


def _short_text(question: Question) -> Rule:
    folded = partial(fold, match_case=question.match_case, ignore_accents=question.ignore_accents)
    patterns = [(literal_parts(folded(option.text)), option.weight) for option in question.options]

    def rule(answer: object) -> Decimal:
        text = folded(_typed(answer))
        if not text:
            return NOTHING
        return next((weight for parts, weight in patterns if matches(parts, text)), NOTHING)

    return rule
