"""The questions as form fields, and the form's fields as answers. No weight gets this far."""

from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from django.http import QueryDict
from django.template.loader import render_to_string
from django.utils.safestring import SafeString
from django.utils.translation import get_language
from django.utils.translation import gettext as _

from quizzes.grading import Key, Kind, Question
from quizzes.grading.questions import CHOICES
from quizzes.schemas import LONGEST_ANSWER, Answers, SubmissionIn


class Choice(NamedTuple):
    value: str
    label: str


def fields(key: Key, answers: Mapping[str, object]) -> SafeString:
    language = get_language()
    rendered = (
        _field(question, number, _values(answers.get(question.id)), language)
        for number, question in enumerate(key.questions, 1)
    )
    return SafeString("".join(rendered))


def answers_in(form: QueryDict, key: Key) -> Answers:
    """Raises ValueError for what no browser sends from our page."""
    answers: dict[str, object] = {}
    for question in key.questions:
        values = [value for value in form.getlist(f"q{question.id}") if value]
        if any("\0" in value for value in values):
            raise ValueError("NUL character")
        if values:
            answers[question.id] = values if question.kind == Kind.MULTIPLE else values[0]
    return SubmissionIn.model_validate({"answers": answers}).answers


def as_typed(form: QueryDict) -> dict[str, object]:
    return {name.removeprefix("q"): values for name, values in form.lists()}


def _values(answer: object) -> tuple[str, ...]:
    if isinstance(answer, bool):
        return (str(answer).lower(),)
    listed = answer if isinstance(answer, list) else [answer]
    return tuple(str(each)[:LONGEST_ANSWER] for each in listed if each is not None)


@lru_cache(maxsize=2048)
def _field(question: Question, number: int, values: tuple[str, ...], language: str) -> str:
    """Everybody loads the same questions in the same minute, so each is rendered once."""
    context = {
        "name": f"q{question.id}",
        "number": number,
        "kind": question.kind.value,
        "text": question.text,
        "points": question.points,
        "choices": _choices(question),
        "values": values,
        "longest": LONGEST_ANSWER,
    }
    return render_to_string("quizzes/question.html", context)


def _choices(question: Question) -> list[Choice]:
    if question.kind == Kind.TRUE_FALSE:
        return [Choice("true", _("True")), Choice("false", _("False"))]
    if question.kind in CHOICES:
        return [Choice(option.id, option.text) for option in question.options]
    return []
