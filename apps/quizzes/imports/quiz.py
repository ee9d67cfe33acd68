import random
from dataclasses import replace
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from quizzes.authoring import add_questions
from quizzes.grading.questions import CHOICES, Question
from quizzes.models import Quiz

from .files import Unreadable
from .gift import Gift


@transaction.atomic
def import_quiz(gift: Gift, *, title: str, language: str, author: User | None) -> Quiz:
    """No pupil sees the new quiz until it is given to a class."""
    if not gift.questions:
        raise Unreadable(_("The file has no question that can be imported."))
    now = timezone.now().replace(second=0, microsecond=0)
    quiz = Quiz.objects.create(
        title=title[:200],
        language=language,
        author=author,
        opens_at=now,
        closes_at=now + timedelta(days=7),
    )
    questions = map(_shuffled, gift.questions) if gift.order_gives_key_away else gift.questions
    add_questions(quiz, list(questions))
    return quiz


def _shuffled(question: Question) -> Question:
    """Before they are stored, so that the choices' ids tell nothing either."""
    if question.kind not in CHOICES:
        return question
    return replace(question, options=tuple(random.sample(question.options, len(question.options))))
