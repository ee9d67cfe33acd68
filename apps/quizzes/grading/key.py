from collections.abc import Iterable, Mapping
from decimal import ROUND_HALF_UP, Decimal
from typing import NamedTuple

from .questions import Question
from .rules import NOTHING, rule_for

FULL_CREDIT = 10_000
# Pupils give the same few answers, so each is judged once. Rare and long ones are not kept.
REMEMBERED_PER_QUESTION = 256
LONGEST_REMEMBERED = 80

_CENT = Decimal("0.01")


class Mark(NamedTuple):
    score: Decimal
    credits: list[int]  # one per question, in the key's order, out of FULL_CREDIT


def round_points(points: Decimal) -> Decimal:
    return points.quantize(_CENT, ROUND_HALF_UP)


class Key:
    """A quiz's answer key, compiled once to score any number of submissions."""

    def __init__(self, questions: Iterable[Question], language: str = "en") -> None:
        self.questions = tuple(questions)
        self.max_score = round_points(sum((each.points for each in self.questions), NOTHING))
        self._judges = [(each.id, _Judge(each, language)) for each in self.questions]

    def score(self, answers: Mapping[str, object]) -> Mark:
        """Score one submission. An odd or missing answer is wrong, never an error."""
        total, credits = NOTHING, []
        for question_id, judge in self._judges:
            answer = answers.get(question_id)
            # True == 1 == 1.0 in a dictionary, so whatever is not text goes by its spelling.
            form = answer if type(answer) is str else (repr(answer),)
            points, credit = judge.known.get(form) or judge.decide(answer, form)
            total += points
            credits.append(credit)
        return Mark(round_points(max(total, NOTHING)), credits)


class _Judge:
    def __init__(self, question: Question, language: str) -> None:
        self.known: dict[object, tuple[Decimal, int]] = {}
        self._points = question.points
        self._rule = rule_for(question, language)

    def decide(self, answer: object, form: object) -> tuple[Decimal, int]:
        fraction = self._rule(answer) / 100
        verdict = self._points * fraction, round(fraction * FULL_CREDIT)
        if len(self.known) < REMEMBERED_PER_QUESTION and len(str(form)) <= LONGEST_REMEMBERED:
            self.known[form] = verdict
        return verdict
