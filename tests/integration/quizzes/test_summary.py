from django.utils import timezone

from leveling.testing import drain
from quizzes.commands.summary import summarise_finished
from quizzes.models import Attempt
from quizzes.teaching.quiz_changes import regrade_quiz
from tests.integration.quizzes.school import closed_ago, first, pupils_of


def mails_after_a_round(smtp):
    drain()
    summarise_finished(timezone.now())
    drain()
    return smtp.accepted


def test_the_teacher_gets_one_mail_when_the_last_pupil_is_graded(sitting, right, teacher, smtp):
    *early, last = pupils_of(sitting)
    for each in early:
        each.submit(right)
    assert not mails_after_a_round(smtp)
    last.submit(first(2, right))
    assert len(mails_after_a_round(smtp)) == 1
    regrade_quiz(sitting.quiz, teacher.user)
    [mail] = mails_after_a_round(smtp)
    assert (mail.to, mail.subject) == ("teacher@example.com", "Class 1 is graded: Sample quiz")
    assert "Average: 4 / 5" in mail.text


def test_an_absent_pupil_holds_the_mail_only_until_closing(sitting, pupil, right, teacher, smtp):
    Attempt.objects.exclude(pk=pupil.id).update(started_at=None, deadline=None)
    pupil.submit(right)
    assert not mails_after_a_round(smtp)
    closed_ago(sitting.quiz, 61)
    [mail] = mails_after_a_round(smtp)
    assert "Graded: 1 / 3" in mail.text
