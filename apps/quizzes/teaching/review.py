"""One attempt, question by question, as its teacher reads it."""

from typing import NamedTuple

from django.utils.translation import gettext as _

from quizzes.grading import FULL_CREDIT, Kind, Question
from quizzes.grading.questions import CHOICES
from quizzes.keys import key_of
from quizzes.models import Attempt


class Given(NamedTuple):
    text: str
    percent: float


class Line(NamedTuple):
    question: Question
    given: list[Given]  # the answer given in time, then the late one if there is one


def review(attempt: Attempt) -> list[Line]:
    key = key_of(attempt.quiz_id, attempt.quiz.revision)
    columns = [
        [
            Given(_in_words(question, answers.get(question.id)), credit * 100 / FULL_CREDIT)
            for question, credit in zip(key.questions, key.score(answers).credits, strict=True)
        ]
        for answers in (attempt.answers, attempt.late_answers)
        if answers is not None
    ]
    return [Line(question, given) for question, *given in zip(key.questions, *columns, strict=True)]


def _in_words(question: Question, answer: object) -> str:
    names = {}
    if question.kind in CHOICES:
        names = {option.id: option.text for option in question.options}
    elif question.kind == Kind.TRUE_FALSE:
        names = {"true": _("True"), "false": _("False")}
    listed = answer if isinstance(answer, list) else [answer]
    return ", ".join(names.get(str(each).lower(), str(each)) for each in listed if each is not None)
