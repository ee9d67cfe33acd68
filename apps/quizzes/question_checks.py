"""What makes a question unusable or risky, for the editor and the importer alike."""

from decimal import Decimal

from django.utils.translation import gettext as _

from .grading import Kind, Question
from .grading.numbers import comma_groups_thousands, read_number
from .grading.questions import CHOICES
from .grading.rules import EVERYTHING, ROUNDING_SLACK
from .grading.text import literal_parts
from .schemas import LONGEST_ANSWER, MOST_OPTIONS

LONGEST_TEXT = 10_000


def key_number(typed: str, language: str) -> Decimal:
    """A teacher's number. Raises ValueError rather than guess, since every mark depends on it."""
    typed = typed.strip()
    if comma_groups_thousands(typed, language):
        message = _(
            "“%(text)s” is ambiguous in an English quiz: write decimals with a dot and "
            "thousands with no comma, or set the language to French."
        )
        raise ValueError(message % {"text": typed})
    number = read_number(typed, language)
    if number is None:
        raise ValueError(_("“%(text)s” is not a number.") % {"text": typed[:40]})
    return number


def fault_in(question: Question) -> str | None:
    weights = [option.weight for option in question.options]
    if not question.text or len(question.text) > LONGEST_TEXT:
        return _("The question needs a text of at most %(n)d characters.") % {"n": LONGEST_TEXT}
    if question.kind == Kind.TRUE_FALSE:
        return _("Say whether the statement is true.") if question.truth is None else None
    if len(weights) > MOST_OPTIONS:
        return _("A question has at most %(n)d answers.") % {"n": MOST_OPTIONS}
    if not all(0 < len(option.text) <= LONGEST_ANSWER for option in question.options):
        return _("Each answer needs a text of at most %(n)d characters.") % {"n": LONGEST_ANSWER}
    if any(abs(weight) > EVERYTHING for weight in weights):
        return _("A weight must be between -100 and 100.")
    if question.kind in CHOICES and len(weights) < 2:
        return _("A choice needs at least two answers.")
    if question.kind != Kind.MULTIPLE:
        return None if EVERYTHING in weights else _("One answer must be right, for full credit.")
    total = sum(weight for weight in weights if weight > 0)
    if abs(total - EVERYTHING) > ROUNDING_SLACK:
        return _("The weights of the right answers add up to %(n)g, not 100.") % {"n": total}
    return None


def risk_in(question: Question) -> str | None:
    weights = [option.weight for option in question.options]
    if question.kind == Kind.MULTIPLE and min(weights) == 0:
        return _("No wrong answer has a negative weight: ticking everything earns full marks.")
    if question.kind == Kind.SINGLE and weights.count(EVERYTHING) > 1:
        return _("Several answers earn full marks, but pupils can choose only one.")
    if question.kind == Kind.SHORT_TEXT and any(
        len(literal_parts(option.text)) > 1 for option in question.options
    ):
        return _("A * matches any text, so 2*3 accepts 23. Write \\* for a real star.")
    return None
