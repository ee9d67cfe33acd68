from datetime import timedelta

from django.urls import reverse
from pydantic import BaseModel

from leveling import Job, Submission, batch_command
from quizzes.attempts.marking import mark_attempts

GRADING = "quiz.grading.requested"


class Grading(BaseModel):
    attempt_id: int


def tenant_of(quiz_id: int) -> str:
    return f"quiz:{quiz_id}"


def grading_of(
    attempt_id: int, quiz_id: int, round: int, traceparent: str = ""
) -> Submission[Grading]:
    """An attempt is its own key, whoever hands it in and however often."""
    return Submission(
        Grading(attempt_id=attempt_id),
        key=f"attempt:{attempt_id}:{round}",
        tenant=tenant_of(quiz_id),
        reference=str(attempt_id),
        traceparent=traceparent,
    )


@batch_command(
    GRADING,
    owner="school",
    size=500,
    objective=timedelta(minutes=20),
    depth=5000,
    depth_after=timedelta(minutes=30),
    cancellable=False,
    link=lambda tenant, reference: reverse("admin:quizzes_attempt_change", args=[reference]),
)
def grade(jobs: list[Job[Grading]]) -> None:
    mark_attempts(job.payload.attempt_id for job in jobs)
