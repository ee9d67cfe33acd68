from .attempt import Attempt, Sitting
from .quiz import Option, Question, Quiz
from .records import Change, GuessCount, Profile
from .roster import Pupil, School, SchoolClass

__all__ = [
    "Attempt",
    "Change",
    "GuessCount",
    "Option",
    "Profile",
    "Pupil",
    "Question",
    "Quiz",
    "School",
    "SchoolClass",
    "Sitting",
]
