import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection, transaction

import leveling
from leveling.testing import drain
from quizzes.attempts.marking import mark_attempts
from quizzes.commands.closing import close_due
from quizzes.commands.grading import tenant_of
from quizzes.models import Attempt, Profile
from quizzes.samples import create_sitting
from quizzes.teaching.quiz_changes import changing_question
from tests.integration.quizzes.school import Pupil, pupils_of
from tests.support import wait_until

pytestmark = pytest.mark.django_db(transaction=True)


def on_own_connection(work):
    try:
        return work()
    finally:
        connection.close()


def at_once(*works):
    gate = threading.Barrier(len(works))

    def run(work):
        gate.wait()
        return on_own_connection(work)

    with ThreadPoolExecutor(len(works)) as pool:
        return list(pool.map(run, works))


def somebody_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def test_ten_starts_and_ten_submits_at_once_make_one_attempt_receipt_and_mark():
    sitting = create_sitting(1, started=False)
    tabs = [Pupil(sitting.attempts[0]["id"]) for _ in range(10)]
    assert {each.status_code for each in at_once(*(tab.start for tab in tabs))} == {200}
    answers = at_once(*(lambda tab=tab: tab.submit(sitting.right_answers) for tab in tabs))
    assert {each.status_code for each in answers} == {202}
    assert len({each.json()["operation_id"] for each in answers}) == 1
    drain()
    assert (Attempt.objects.count(), tabs[0].profile) == (1, (1, 20, 20))


def test_closing_and_submitting_at_once_keep_every_submission():
    sitting = create_sitting(12)
    pupils = pupils_of(sitting)
    after = pupils[0].row.deadline + timedelta(minutes=2)
    submits = [lambda each=each: each.submit(sitting.right_answers) for each in pupils]
    at_once(lambda: close_due(after), lambda: close_due(after), *submits)
    drain()
    assert {each.profile for each in pupils} == {(1, 20, 20)}


def test_two_workers_marking_the_same_attempts_count_them_once():
    sitting = create_sitting(30)
    pupils = pupils_of(sitting)
    for each in pupils:
        each.submit(sitting.right_answers)
    ids = [each.id for each in pupils]
    marking = transaction.atomic(mark_attempts)
    at_once(lambda: marking(ids), lambda: marking(ids[::-1]), lambda: marking(ids[10:]))
    assert set(Profile.objects.values_list("quizzes_graded", "points")) == {(1, 20)}


def test_a_key_fixed_while_a_batch_is_being_graded_has_the_last_word():
    sitting = create_sitting(1, questions=5)
    [pupil] = pupils_of(sitting)
    pupil.submit(sitting.right_answers)
    question = sitting.quiz.questions.get(kind="true_false")

    def fix_and_regrade():
        with changing_question(question, None):
            question.truth = not question.truth
            question.save()
        drain()

    with ThreadPoolExecutor(1) as pool:
        with transaction.atomic():
            mark_attempts([pupil.id])
            fixing = pool.submit(on_own_connection, fix_and_regrade)
            wait_until(somebody_waits_for_a_lock, "the regrade to wait for the grader")
        fixing.result()
    assert (pupil.row.score, pupil.profile) == (4, (1, 4, 5))
    assert (
        leveling.operations(tenant=tenant_of(sitting.quiz.pk), reference=str(pupil.id)).count() == 1
    )
