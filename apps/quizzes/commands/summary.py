"""One mail to each teacher of a class, once the whole class is graded."""

from datetime import datetime, timedelta

from django.conf import settings
from django.contrib.auth.models import User
from django.db import transaction
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from pydantic import BaseModel

from leveling import Job, Skip, Submission, periodic, query
from leveling.mail import Mail, mail_command
from quizzes.keys import key_of
from quizzes.models import Sitting
from quizzes.teaching.results import totals

from .grading import tenant_of

# A class is done when nobody waits for a mark and nobody can still start.
_FINISHED = """
    WITH finished AS (
        UPDATE quizzes_sitting sitting SET summarised = true
        FROM quizzes_quiz quiz
        WHERE quiz.id = sitting.quiz_id AND NOT sitting.summarised AND quiz.opens_at <= %(now)s
          AND NOT EXISTS (
              SELECT FROM quizzes_attempt WHERE sitting_id = sitting.id AND score IS NULL
                AND (started_at IS NOT NULL
                     OR %(now)s < quiz.closes_at + make_interval(mins => extra_minutes))
              OFFSET 0)  -- stops at the first such pupil instead of joining them all
          AND EXISTS (SELECT FROM quizzes_attempt
                      WHERE sitting_id = sitting.id AND score IS NOT NULL OFFSET 0)
        RETURNING sitting.id, sitting.quiz_id, sitting.school_class_id
    )
    SELECT finished.id, finished.quiz_id, teachers.user_id FROM finished
    JOIN quizzes_schoolclass_teachers teachers ON teachers.schoolclass_id = finished.school_class_id
"""


class Summary(BaseModel):
    sitting_id: int
    teacher_id: int


@mail_command("quiz.summary.requested", owner="school", max_age=timedelta(days=3))
def summary(job: Job[Summary]) -> Mail:
    sitting = Sitting.objects.filter(pk=job.payload.sitting_id).first()
    teachers = sitting.school_class.teachers if sitting else User.objects.none()
    teacher = teachers.filter(pk=job.payload.teacher_id, is_active=True).exclude(email="").first()
    if sitting is None or teacher is None:
        raise Skip("no teacher to write to")
    quiz = sitting.quiz
    page = reverse("admin:quizzes_quiz_results", args=[quiz.pk])
    context = {
        "quiz": quiz,
        "class_name": sitting.school_class.name,
        "totals": totals(quiz, [sitting.pk]),
        "out_of": key_of(quiz.pk, quiz.revision).max_score,
        "url": f"{settings.WEB_URL}{page}?sitting={sitting.pk}",
    }
    with translation.override(quiz.language):
        subject = _("%(class_name)s is graded: %(quiz)s") % context
        text = render_to_string("quizzes/summary.txt", context)
    return Mail(to=teacher.email, subject=" ".join(subject.split()), text=text)


@transaction.atomic
def summarise_finished(now: datetime) -> None:
    requests = [
        Submission(
            Summary(sitting_id=sitting_id, teacher_id=teacher_id),
            key=f"sitting:{sitting_id}:teacher:{teacher_id}",
            tenant=tenant_of(quiz_id),
        )
        for sitting_id, quiz_id, teacher_id in query(_FINISHED, now=now)
    ]
    if requests:
        summary.submit_many(requests)


@periodic(every=timedelta(seconds=15))
def summarise_finished_classes() -> None:
    summarise_finished(timezone.now())
