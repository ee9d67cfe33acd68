from dataclasses import dataclass
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from ninja import Router
from ninja.security import HttpBearer
from pydantic import BaseModel

from leveling.http import ACCEPTS, ProblemOut, accepted

from .attempts import refusals, timing
from .attempts.handing_in import HandIn, hand_in
from .attempts.saving import Draft, save_draft
from .attempts.status import status_of
from .commands.grading import GRADING
from .schemas import AttemptOut, DraftIn, DraftOut, Stage, SubmissionIn
from .tokens import attempt_id_in

REFUSALS = dict.fromkeys([400, 401, 403, 404, 409, 413, 422], ProblemOut)


@dataclass(frozen=True, slots=True)
class Holder:
    """Whoever holds one attempt's token."""

    attempt_id: int

    def owns(self, operation: Any) -> bool:
        return bool(operation.command == GRADING and operation.reference == str(self.attempt_id))


class AttemptToken(HttpBearer):
    def authenticate(self, request: HttpRequest, token: str) -> Holder | None:
        attempt_id = attempt_id_in(token)
        return None if attempt_id is None else Holder(attempt_id)


router = Router(auth=AttemptToken(), tags=["quizzes"])


@router.post("/attempts/{attempt_id}/submission", response=REFUSALS | ACCEPTS)
def submit_answers(request: HttpRequest, attempt_id: int, body: SubmissionIn) -> HttpResponse:
    """Hand in. The same answers sent again get the same receipt; other answers get 422."""
    _check_holder(request, attempt_id)
    return accepted(hand_in(HandIn(attempt_id, body.answers, timezone.now())))


@router.put("/attempts/{attempt_id}/draft", response={200: DraftOut, **REFUSALS})
def save_answers(request: HttpRequest, attempt_id: int, body: DraftIn) -> HttpResponse:
    """Save all the answers so far. They are handed in at the deadline if nothing else is."""
    _check_holder(request, attempt_id)
    return _json(save_draft(Draft(attempt_id, body.answers, body.revision, timezone.now())))


@router.post("/attempts/{attempt_id}/start", response={200: AttemptOut, **REFUSALS})
def start_attempt(request: HttpRequest, attempt_id: int) -> HttpResponse:
    """Start the clock. Starting again changes nothing."""
    _check_holder(request, attempt_id)
    timing.start([attempt_id], timezone.now())
    status = status_of(attempt_id)
    if status.status == Stage.NOT_STARTED:
        raise refusals.not_open()
    return _json(status)


@router.get("/attempts/{attempt_id}", response={200: AttemptOut, **REFUSALS})
def read_attempt(request: HttpRequest, attempt_id: int) -> HttpResponse:
    """Where the attempt stands and, once released, its mark."""
    _check_holder(request, attempt_id)
    return _json(status_of(attempt_id))


def _check_holder(request: Any, attempt_id: int) -> None:
    if request.auth.attempt_id != attempt_id:
        raise refusals.foreign_token()


def _json(body: BaseModel) -> HttpResponse:
    return HttpResponse(
        body.model_dump_json(),
        content_type="application/json",
        headers={"Cache-Control": "no-store"},
    )
