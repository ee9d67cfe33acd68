from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone
from django.utils.translation import gettext as _

from quizzes.authoring import add_questions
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
    add_questions(quiz, gift.questions)
    return quiz
