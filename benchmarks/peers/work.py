"""The work of every peer, in as few plain statements as one item needs.

The schemas, the tables and the grading function are the product's own. The statements are
hand-written like the product's, so that no peer pays for an ORM that Leveling does not use.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from django.db import connection
from pydantic_core import from_json, to_json

from orders.models import Shop
from orders.schemas import OrderIn
from quizzes.grading import Key
from quizzes.keys import key_of
from quizzes.schemas import SubmissionIn
from quizzes.tokens import Claim

Row = Sequence[Any]
Run = Callable[[str, Row], Row | None]

HAND_IN = """
    UPDATE quizzes_attempt SET answers = %s::jsonb, handed_in_at = now()
    WHERE id = %s AND issue = %s AND handed_in_at IS NULL AND deadline > now() RETURNING id
"""
SAME_ANSWERS = """
    SELECT id FROM quizzes_attempt WHERE answers = %s::jsonb AND id = %s AND issue = %s
"""
PLACE = """
    INSERT INTO orders_order (
        shop_id, reference, fingerprint, confirmation, email, name, language, currency, lines, total
    )
    VALUES (%s, %s, %s::uuid, %s::uuid, %s, %s, %s, %s, %s::jsonb, %s)
    ON CONFLICT (reference, shop_id) DO NOTHING RETURNING id
"""
SAME_ORDER = """
    SELECT id FROM orders_order WHERE shop_id = %s AND reference = %s AND fingerprint = %s::uuid
"""
READ = """
    SELECT quiz.id, quiz.revision, answers::text
    FROM quizzes_attempt attempt JOIN quizzes_quiz quiz ON quiz.id = quiz_id WHERE attempt.id = %s
"""
MARK = """
    WITH marked AS (
        UPDATE quizzes_attempt
        SET score = %s, max_score = %s, credits = %s::jsonb, key_revision = %s, graded_at = now()
        WHERE id = %s AND score IS NULL RETURNING pupil_id, score, max_score
    )
    INSERT INTO quizzes_profile AS profile (pupil_id, quizzes_graded, points, max_points)
    SELECT pupil_id, 1, score, max_score FROM marked
    ON CONFLICT (pupil_id) DO UPDATE
    SET quizzes_graded = profile.quizzes_graded + 1, points = profile.points + excluded.points,
        max_points = profile.max_points + excluded.max_points
"""


class Intake(NamedTuple):
    """`store` returns the id of a new row. Failing that, `repeat` finds an identical one."""

    task: str
    store: tuple[str, Row]
    repeat: tuple[str, Row]


def submission(claim: Claim, body: SubmissionIn) -> Intake:
    values = [to_json(body.answers).decode(), claim.attempt_id, claim.issue]
    return Intake("grade", (HAND_IN, values), (SAME_ANSWERS, values))


def order(shop: Shop, key: str, body: OrderIn) -> Intake:
    identity = [shop.pk, body.reference, digest(body.model_dump_json())]
    details = [body.email, body.name, body.language or shop.language, body.currency]
    values = [*identity, digest(key), *details, to_json(body.lines).decode(), body.total]
    return Intake("confirm", (PLACE, values), (SAME_ORDER, identity))


def digest(text: str) -> str:
    return hashlib.blake2b(text.encode(), digest_size=16).hexdigest()


def mark(attempt_id: int, key: Key, revision: object, answers: str) -> Row:
    score, credits = key.score(from_json(answers))
    return [score, key.max_score, to_json(credits).decode(), revision, attempt_id]


def through_django(statement: str, values: Row) -> Row | None:
    with connection.cursor() as cursor:
        cursor.execute(statement, values)
        return cursor.fetchone() if cursor.description else None


def grade(attempt_id: int, run: Run = through_django) -> None:
    attempt = run(READ, [attempt_id])
    assert attempt
    quiz_id, revision, answers = attempt
    run(MARK, mark(attempt_id, key_of(quiz_id, revision), revision, answers))
