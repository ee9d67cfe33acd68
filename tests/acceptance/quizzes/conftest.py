import json

import pytest

NEW_SITTING = """
import json
from quizzes.samples import create_sitting
sitting = create_sitting(1, questions=5, started=False)
print(json.dumps({"id": sitting.attempts[0]["id"], "quiz": sitting.quiz.pk,
                  "code": sitting.codes[0], "link": sitting.entry_url}))
"""


@pytest.fixture
def attempt(site):
    """One pupil's attempt at a quiz with one question of each kind, not yet started."""
    return json.loads(site.shell(NEW_SITTING))
