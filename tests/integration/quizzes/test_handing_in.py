import json

import pytest
from django.test import Client
from django.utils import timezone

import leveling
from leveling.testing import drain
from quizzes.attempts.marking import mark_attempts
from quizzes.attempts.submission import HandIn, hand_in
from quizzes.commands.grading import tenant_of
from quizzes.models import Quiz
from quizzes.samples import create_sitting
from tests.integration.quizzes.school import closed_ago, first, pupils_of


def operations(sitting, pupil):
    return leveling.operations(tenant=tenant_of(sitting.quiz.pk), reference=str(pupil.id))


def test_a_submission_is_received_at_once_and_graded_later(pupil, right):
    response = pupil.submit(first(4, right))
    assert response.status_code == 202
    assert pupil.status().items() >= {"status": "received", "score": None, "max_score": 5}.items()
    drain()
    assert pupil.status().items() >= {"status": "graded", "score": 4, "poll_after": None}.items()
    assert pupil.client.get(response["Location"]).json()["status"] == "succeeded"


def test_result_and_profile_change_once_even_if_the_batch_runs_twice(pupil, right):
    pupil.submit(right)
    drain(twice=True)
    mark_attempts([pupil.id, pupil.id])
    assert (pupil.row.score, pupil.profile) == (5, (1, 5, 5))


def test_a_retry_gets_the_first_receipt_even_after_closing(sitting, pupil, right):
    answers = right | {"large": 1e30, "small": 0.1}
    receipt = pupil.submit(answers).json()
    drain()
    closed_ago(sitting.quiz, 3600)
    assert pupil.submit(dict(reversed(answers.items()))).json() == receipt
    assert not pupil.status()["late"]


def test_a_second_browser_cannot_change_what_was_handed_in(pupil, right):
    pupil.submit(first(2, right))
    assert pupil.save(right, revision=9).status_code == 409
    assert pupil.submit(right).status_code == 422
    drain()
    assert pupil.row.score == 2


def test_a_draft_that_arrives_after_a_newer_one_is_ignored(pupil, right):
    assert pupil.save(right, revision=5).json()["saved"]
    assert pupil.save({}, revision=4).json().items() >= {"saved": False, "revision": 5}.items()
    assert not pupil.save({}, revision=5).json()["saved"]
    assert pupil.save(right, revision=5).json()["saved"]
    assert pupil.row.answers == right


def test_twins_in_one_batch_are_one_submission(sitting, pupil, right):
    now = timezone.now()
    batch = [HandIn(pupil.id, answers, now) for answers in (right, {}, right)]
    one, other, again, missing = hand_in.many([*batch, HandIn(0, {}, now)])
    assert one.operation_id == again.operation_id == operations(sitting, pupil).get().id
    assert (other.status, missing.status, pupil.row.answers) == (422, 404, right)


def test_accepting_and_grading_take_the_same_few_statements_at_any_size(
    db, django_assert_max_num_queries
):
    sitting = create_sitting(200)
    ids = [each["id"] for each in sitting.attempts]
    # Three, and four more whenever admission has no recent snapshot to go by.
    with django_assert_max_num_queries(7):
        hand_in.many([HandIn(each, sitting.right_answers, timezone.now()) for each in ids])
    with django_assert_max_num_queries(3):
        mark_attempts(ids)
    assert pupils_of(sitting)[-1].profile == (1, 20, 20)


def test_a_token_opens_its_own_attempt_only(sitting, right):
    one, other, _ = pupils_of(sitting)
    status_url = other.submit(right)["Location"]
    assert one.client.get(status_url).status_code == 404
    one.api = other.api
    answers = [one.submit({}), one.save({}), one.start(), one.client.get(other.api)]
    assert {each.status_code for each in answers} == {403}


@pytest.mark.parametrize("token", [None, "", "1", "1.wrong", "é.é"])
def test_a_missing_or_made_up_token_gets_a_problem_document(pupil, token):
    headers = {} if token is None else {"Authorization": f"Bearer {token}"}
    response = Client(headers=headers).get(pupil.api)
    assert (response.status_code, response["Content-Type"]) == (401, "application/problem+json")


def test_a_token_survives_a_rotation_of_the_secret_key(pupil, settings):
    old, settings.SECRET_KEY = settings.SECRET_KEY, "a new key"
    assert pupil.save({}).status_code == 401
    settings.SECRET_KEY_FALLBACKS = [old]
    assert pupil.save({}).status_code == 200


def test_a_pupil_cannot_cancel_their_grading(pupil, right):
    assert pupil.client.delete(pupil.submit(right)["Location"]).status_code >= 400
    drain()
    assert pupil.row.score == 5


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "JSON"),
        ("{}", "answers"),
        ('{"answers": []}', "answers"),
        ('{"answers": {"7": {"a": 1}}}', "answers.7"),
        ('{"answers": {"7": "\\u0000"}}', "NUL"),
        ('{"answers": {"7": 1e999}}', ""),
        (json.dumps({"answers": {"7": "x" * 1001}}), "1000"),
        (json.dumps({"answers": dict.fromkeys(range(501), "")}), "500"),
        (json.dumps({"answers": {"7": "x" * 4_000_000}}), "large"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_body_is_refused_by_name_and_stores_nothing(sitting, pupil, body, cause):
    response = pupil.client.post(f"{pupil.api}/submission", body, "application/json")
    assert response.status_code in (400, 413, 422)
    assert cause in response.text
    assert pupil.row.handed_in_at is None
    assert not operations(sitting, pupil).exists()


def test_a_mark_stays_hidden_until_it_is_released(sitting, pupil, right):
    quiz = Quiz.objects.filter(pk=sitting.quiz.pk)
    pupil.submit(right)
    drain()
    quiz.update(release=Quiz.Release.AFTER_CLOSING)
    closed_ago(sitting.quiz, -600)
    assert pupil.status()["score"] is None
    assert 600 < pupil.status()["poll_after"] <= 660
    closed_ago(sitting.quiz, 61)
    assert pupil.status()["score"] == 5
    quiz.update(release=Quiz.Release.WITHHELD)
    assert pupil.status()["score"] is None
    assert 'id="mark"> / 5<' in pupil.open_page().text
