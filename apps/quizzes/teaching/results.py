"""Totals, summed from the attempts when they are read: they cannot drift or count twice."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any, NamedTuple

from django.db.models import Avg, Count, Max, Min, Q, QuerySet

from leveling import query
from quizzes import sql
from quizzes.grading import FULL_CREDIT, Question
from quizzes.keys import key_of
from quizzes.models import Attempt, Quiz, Sitting

BANDS = 10

_SPREAD = """
    SELECT least(floor(score * %(bands)s / max_score), %(bands)s - 1)::int, count(*)
    FROM quizzes_attempt WHERE sitting_id = ANY(%(sittings)s::bigint[]) AND max_score > 0
    GROUP BY 1
"""

_SUCCESS = """
    SELECT place, avg(greatest(credit::int, 0))
    FROM quizzes_attempt, jsonb_array_elements(credits) WITH ORDINALITY AS each(credit, place)
    WHERE sitting_id = ANY(%(sittings)s::bigint[]) AND key_revision = %(revision)s
    GROUP BY place
"""


class Band(NamedTuple):
    low: int  # percent of the full mark
    high: int
    pupils: int


class Success(NamedTuple):
    question: Question
    percent: Decimal | None  # the mean share of its points that was earned


def _measures(quiz: Quiz) -> dict[str, Any]:
    return {
        "pupils": Count("pk"),
        "started": Count("started_at"),
        "handed_in": Count("handed_in_at"),
        "graded": Count("score"),
        "regrading": Count("score", filter=~Q(key_revision=quiz.revision)),
        "to_decide": Count("pk", filter=Q(late=Attempt.Late.PENDING)),
        "average": Avg("score"),
        "lowest": Min("score"),
        "highest": Max("score"),
    }


def totals(quiz: Quiz, sittings: Sequence[int]) -> dict[str, Any]:
    return Attempt.objects.filter(sitting__in=sittings).aggregate(**_measures(quiz))


def totals_by_class(quiz: Quiz, sittings: QuerySet[Sitting]) -> list[dict[str, Any]]:
    names = {each.pk: each.school_class for each in sittings.select_related("school_class__school")}
    rows = Attempt.objects.filter(sitting__in=names).values("sitting").annotate(**_measures(quiz))
    named = [{**row, "name": str(names[row["sitting"]])} for row in rows]
    return sorted(named, key=lambda row: row["name"])


def spread(sittings: Sequence[int]) -> list[Band]:
    counts = {
        row[0]: row[1] for row in query(_SPREAD, bands=BANDS, sittings=sql.id_array(sittings))
    }
    width = 100 // BANDS
    return [Band(band * width, (band + 1) * width, counts.get(band, 0)) for band in range(BANDS)]


def success_rates(quiz: Quiz, sittings: Sequence[int]) -> list[Success]:
    rows = query(_SUCCESS, sittings=sql.id_array(sittings), revision=quiz.revision)
    percents = {place: mean * 100 / FULL_CREDIT for place, mean in rows}
    questions = key_of(quiz.pk, quiz.revision).questions
    return [Success(question, percents.get(place)) for place, question in enumerate(questions, 1)]
