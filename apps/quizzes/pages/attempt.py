"""One address shows the cover, the questions or the receipt, as the attempt stands."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from leveling import Refused, submitting
from quizzes.attempts import timing
from quizzes.attempts.handing_in import HandIn, hand_in
from quizzes.attempts.saving import Draft, save_draft
from quizzes.attempts.status import seconds_until_release, status_of
from quizzes.keys import key_of
from quizzes.models import Attempt
from quizzes.models.attempt import GRACE
from quizzes.schemas import LONGEST_ANSWER, DraftIn
from quizzes.tokens import Claim, claim_in, token_for

from . import paper
from .entry import COOKIE, ask_for_code
from .loading import load_attempt


# A form proves itself with the token in its body, which no other site can read. That also lets
# it be handed in from a browser that has lost its cookies.
@csrf_exempt
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def attempt_page(request: HttpRequest, attempt_id: int) -> HttpResponse:
    now = timezone.now()
    posted = request.method == "POST"
    token = request.POST.get("token", "") if posted else request.COOKIES.get(COOKIE, "")
    claim = claim_in(token)
    attempt = load_attempt(attempt_id) if claim and claim.attempt_id == attempt_id else None
    if attempt is None or claim != (attempt.pk, attempt.issue):
        return ask_for_code(request, _("Type your code to open your quiz."), status=403)
    with translation.override(attempt.quiz.language):
        response = _act(request, attempt, now) if posted else _show(request, attempt, now)
    response["Content-Language"] = attempt.quiz.language
    return response


def _act(request: HttpRequest, attempt: Attempt, now: datetime) -> HttpResponse:
    match request.POST.get("action"):
        case "start":
            timing.start([attempt.pk], now)
            return redirect(request.path)
        case "leave":
            response = redirect("quizzes:enter")
            response.delete_cookie(COOKIE, path=request.path, samesite="Lax")
            return response
        case action:
            return _take_answers(request, attempt, now, draft=action == "save")


def _take_answers(
    request: HttpRequest, attempt: Attempt, now: datetime, *, draft: bool
) -> HttpResponse:
    def again(error: str, status: int) -> HttpResponse:
        return _show(request, attempt, now, paper.as_typed(request.POST), status, error=error)

    try:
        answers = paper.answers_in(request.POST, key_of(attempt.quiz_id, attempt.quiz.revision))
        revision = int(request.POST.get("revision", 0)) + 1 if draft else 1
        DraftIn(answers=answers, revision=revision)
    except ValueError:
        error = _("Nothing was saved. An answer must be plain text of at most %(n)d characters.")
        return again(error % {"n": LONGEST_ANSWER}, 400)
    try:
        if not draft:
            hand_in(HandIn(attempt.pk, answers, now, attempt.issue, submitting()))
        elif not save_draft(Draft(attempt.pk, answers, revision, now, attempt.issue)).saved:
            return again(_("Another window saved newer answers. Save again to replace them."), 409)
    except Refused as refusal:
        if refusal.retry_after:
            return again(_("The server is busy. Your answers are below: send them again."), 503)
        if _open_to_pupil(attempt):
            return again(_("Time is up. You can still hand in; your teacher will decide."), 409)
        return again(_("These changes were not kept: the quiz is not in progress."), refusal.status)
    if request.COOKIES.get(COOKIE) == request.POST["token"]:
        return redirect(request.path + ("?saved" if draft else ""))
    # Without the cookie, a redirect would ask for the code instead of showing the receipt.
    return _show(request, load_attempt(attempt.pk) or attempt, now)


def _open_to_pupil(attempt: Attempt) -> bool:
    """Whether a submission would still be kept, if only as late."""
    handed_in = attempt.late_at or (attempt.handed_in_at and not attempt.automatic)
    return attempt.deadline is not None and not handed_in


def _show(
    request: HttpRequest,
    attempt: Attempt,
    now: datetime,
    typed: Mapping[str, object] | None = None,
    status: int = 200,
    error: str = "",
) -> HttpResponse:
    quiz = attempt.quiz
    key = key_of(quiz.pk, quiz.revision)
    context: dict[str, Any] = {
        "attempt": attempt,
        "quiz": quiz,
        "token": token_for(attempt.pk, attempt.issue),
        "error": error,
    }
    if attempt.deadline is None:
        page = "cover"
        context |= {
            "questions": len(key.questions),
            "closes_at": timing.last_start(attempt),
            "minutes": quiz.time_limit and quiz.time_limit + attempt.extra_minutes,
            "too_early": now < quiz.opens_at,
            "too_late": now >= timing.last_start(attempt),
        }
    elif _open_to_pupil(attempt) and (typed is not None or not attempt.handed_in_at):
        page = "paper"
        context |= {
            "fields": paper.fields(key, attempt.answers if typed is None else typed),
            "seconds_left": int((attempt.deadline - now).total_seconds()),
            "grace": int(GRACE.total_seconds()),
            "release_in": seconds_until_release(quiz.release, quiz.closes_at, now),
            "saved": "saved" in request.GET,
        }
    else:
        page = "receipt"
        context["status"] = status_of(Claim(attempt.pk, attempt.issue))
    return render(request, f"quizzes/{page}.html", context, status=status)
