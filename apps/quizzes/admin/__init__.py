"""The teachers' pages."""

from . import attempts, changes, questions, quizzes, roster

__all__ = ["attempts", "changes", "questions", "quizzes", "roster"]
