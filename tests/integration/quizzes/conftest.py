import pytest

from quizzes.models import SchoolClass
from quizzes.samples import create_sitting
from tests.integration.quizzes.school import Teacher, pupils_of


@pytest.fixture
def sitting(db):
    """Three pupils of one class who have started a quiz of five questions, one of each kind."""
    return create_sitting(3, questions=5)


@pytest.fixture
def right(sitting):
    return sitting.right_answers


@pytest.fixture
def pupil(sitting):
    return pupils_of(sitting)[0]


@pytest.fixture
def teacher(sitting):
    """The quiz's author, who teaches the class."""
    teacher = Teacher("teacher", SchoolClass.objects.filter(sittings__quiz=sitting.quiz))
    sitting.quiz.author = teacher.user
    sitting.quiz.save()
    return teacher
