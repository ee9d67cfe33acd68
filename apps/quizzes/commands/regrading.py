"""A regrade marks again everything that is handed in, whether or not it was graded yet."""

from datetime import timedelta

from pydantic import BaseModel

from leveling import Job, Submission, command
from quizzes.attempts.marking import mark_attempts
from quizzes.models import Attempt

PILE = 500


class Regrading(BaseModel):
    quiz_id: int


class Pile(BaseModel):
    attempt_ids: list[int]


def piles_of(attempt_ids: list[int]) -> list[list[int]]:
    return [attempt_ids[start : start + PILE] for start in range(0, len(attempt_ids), PILE)]


@command(
    "quiz.regrading.requested", owner="school", objective=timedelta(minutes=20), cancellable=False
)
def regrade(job: Job[Regrading]) -> None:
    # This runs after the new key was committed: whatever is handed in later meets that key anyway.
    handed_in = Attempt.objects.filter(
        sitting__quiz=job.payload.quiz_id, handed_in_at__isnull=False
    )
    piles = piles_of(list(handed_in.order_by("handed_in_at").values_list("pk", flat=True)))
    regrade_pile.submit_many(
        [
            Submission(Pile(attempt_ids=pile), key=f"{job.id}:{number}", tenant=job.tenant)
            for number, pile in enumerate(piles)
        ]
    )


@command(
    "quiz.pile.regrading.requested",
    owner="school",
    objective=timedelta(minutes=20),
    cancellable=False,
)
def regrade_pile(job: Job[Pile]) -> None:
    mark_attempts(job.payload.attempt_ids)
