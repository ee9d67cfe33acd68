"""Read Moodle's GIFT format. A question is taken whole, or skipped with its line and reason."""

import re
from dataclasses import dataclass, field
from decimal import Decimal
from typing import IO

from django.utils.translation import gettext as _

from quizzes.grading import Kind, Option, Question
from quizzes.grading.numbers import read_number
from quizzes.grading.questions import CHOICES
from quizzes.question_checks import fault_in, key_number, risk_in
from quizzes.schemas import MOST_OPTIONS, MOST_QUESTIONS

from .files import Note, Unreadable, decode, read_at_most
from .gift_text import blocks, is_html, plain_text

LARGEST_MEGABYTES = 2
MOST_BLOCKS = 5000
BLANK = "_____"

_TITLE = re.compile(r"::(.*?)::", re.DOTALL)
_WEIGHT = re.compile(r"\s*%([^%]{0,20})%")
_TRUE = re.compile("T|(?i:true|vrai)")
_FALSE = re.compile("F|(?i:false|faux)")
_FINEST_TOLERANCE = -30


@dataclass
class Gift:
    questions: list[Question] = field(default_factory=list)
    skipped: list[Note] = field(default_factory=list)
    warnings: list[Note] = field(default_factory=list)

    @property
    def order_gives_key_away(self) -> bool:
        """Moodle shuffles choices, so its users tend to write the right one first."""
        leads = [each.options[0].weight > 0 for each in self.questions if each.kind in CHOICES]
        return len(leads) > 1 and sum(leads) > len(leads) / 2


def gift_text_of(file: IO[bytes]) -> str:
    return decode(read_at_most(file, LARGEST_MEGABYTES))


def read_gift(text: str, language: str) -> Gift:
    gift = Gift()
    for count, (line, block) in enumerate(blocks(text)):
        try:
            question = _question(block, language)
        except ValueError as error:
            gift.skipped.append(Note(line, str(error)))
        else:
            gift.questions.append(question)
            if risk := risk_in(question):
                gift.warnings.append(Note(line, risk))
        if len(gift.questions) > MOST_QUESTIONS or count > MOST_BLOCKS:
            raise Unreadable(too_many_questions(), line)
    return gift


def too_many_questions() -> str:
    return _("A quiz has at most %(n)d questions.") % {"n": MOST_QUESTIONS}


def _question(block: str, language: str) -> Question:
    title = _TITLE.match(block)
    before, body, after = _around_braces(block[title.end() :] if title else block)
    html = is_html(before)
    gap = BLANK if after.strip() else ""
    text = plain_text(before + gap + after, html) or plain_text(title[1] if title else "", False)
    body = body.partition("####")[0].strip()
    verdict = body.partition("#")[0].strip()

    if not body:
        raise ValueError(_("Essay questions are not supported."))
    if body.startswith("#"):
        question = Question("", Kind.NUMERIC, text, options=_numbers(body[1:], language))
    elif "~" in body:
        kind = Kind.SINGLE if "=" in body else Kind.MULTIPLE
        question = Question("", kind, text, options=_texts(body, html))
    elif "=" in body and "->" in body:
        raise ValueError(_("Matching questions are not supported."))
    elif _TRUE.fullmatch(verdict) or _FALSE.fullmatch(verdict):
        question = Question("", Kind.TRUE_FALSE, text, truth=bool(_TRUE.fullmatch(verdict)))
    else:
        question = Question("", Kind.SHORT_TEXT, text, options=_texts(body, html=False))
    if fault := fault_in(question):
        raise ValueError(fault)
    return question


def _around_braces(block: str) -> tuple[str, str, str]:
    opened, closed = block.count("{"), block.count("}")
    if not opened and not closed:
        raise ValueError(_("There are no answers between { and }: this is not a question."))
    if opened == closed > 1:
        raise ValueError(
            _("Several pairs of braces: leave an empty line between questions, or write \\{.")
        )
    if opened != closed or block.index("}") < block.index("{"):
        raise ValueError(_("The braces around the answers do not match."))
    before, body, after = re.split("[{}]", block)
    return before, body, after


def _weighted(body: str) -> list[tuple[Decimal, str]]:
    """Each answer's weight and text, without its feedback."""
    answers = []
    # Splitting stops just past the limit, which the question's check then names.
    for entry in filter(None, re.split("(?=[=~])", body.strip(), maxsplit=MOST_OPTIONS + 1)):
        weight = Decimal(0 if entry.startswith("~") else 100)
        text = (entry[1:] if entry[0] in "=~" else entry).partition("#")[0]
        if written := _WEIGHT.match(text):
            # No weight reaches a thousand, so a comma is always a decimal one.
            number = read_number(written[1], "fr")
            if number is None:
                raise ValueError(_("“%(text)s” is not a weight.") % {"text": written[0].strip()})
            weight, text = number, text[written.end() :]
        answers.append((weight, text.strip()))
    return answers


def _texts(body: str, html: bool) -> tuple[Option, ...]:
    return tuple(Option("", plain_text(text, html), weight) for weight, text in _weighted(body))


def _numbers(body: str, language: str) -> tuple[Option, ...]:
    # Moodle ends the list with a bare ~ to give feedback on any other number.
    return tuple(
        _number(text, weight, language)
        for weight, text in _weighted(body)
        if weight or text not in ("", "*")
    )


def _number(text: str, weight: Decimal, language: str) -> Option:
    if ".." in text:
        low, high = (key_number(end, language) for end in text.split("..", 1))
        value, tolerance = (low + high) / 2, (high - low) / 2
    else:
        written, _colon, margin = text.partition(":")
        value, tolerance = key_number(written, language), key_number(margin or "0", language)
    exponent = int(tolerance.normalize().as_tuple().exponent)
    if not 0 <= tolerance < 10**30 or exponent < _FINEST_TOLERANCE:
        raise ValueError(_("“%(text)s” is not a usable range or tolerance.") % {"text": text[:40]})
    return Option("", str(value), weight, tolerance)
