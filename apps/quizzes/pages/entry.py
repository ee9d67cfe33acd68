from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone, translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_protect
from django.views.decorators.http import require_http_methods, require_safe

from leveling import Refused
from quizzes.attempts.entering import attempt_for_code, attempt_for_link
from quizzes.models.quiz import LANGUAGES
from quizzes.tokens import token_for

COOKIE = "attempt"


@never_cache
@csrf_protect
@require_http_methods(["GET", "HEAD", "POST"])
def enter(request: HttpRequest) -> HttpResponse:
    chosen = request.GET.get("language")
    with translation.override(chosen if chosen in dict(LANGUAGES) else translation.get_language()):
        if request.method != "POST":
            return ask_for_code(request)
        get_token(request)
        try:
            attempt_id = attempt_for_code(
                request.POST.get("code", ""),
                browser=request.META["CSRF_COOKIE"],
                now=timezone.now(),
            )
        except Refused as refusal:
            error = _("Too many wrong codes. Wait two minutes, or use your personal link.")
            response = ask_for_code(request, error, status=429)
            response["Retry-After"] = str(refusal.retry_after)
            return response
        if attempt_id is None:
            return ask_for_code(request, _("This code is not known. Check each character."), 400)
        return _let_in(request, attempt_id)


@never_cache
@require_safe
def follow_link(request: HttpRequest, signed: str) -> HttpResponse:
    """Starts nothing, since mail scanners open links too."""
    attempt_id = attempt_for_link(signed)
    if attempt_id is None:
        return ask_for_code(request, _("This link is not valid. Type your code instead."), 404)
    return _let_in(request, attempt_id)


def ask_for_code(request: HttpRequest, error: str = "", status: int = 200) -> HttpResponse:
    context = {"error": error, "code": request.POST.get("code", "")[:40], "languages": LANGUAGES}
    return render(request, "quizzes/enter.html", context, status=status)


def _let_in(request: HttpRequest, attempt_id: int) -> HttpResponse:
    page = reverse("quizzes:attempt", args=[attempt_id])
    response = redirect(page)
    response.set_cookie(
        COOKIE,
        token_for(attempt_id),
        path=page,
        httponly=True,
        samesite="Lax",
        secure=request.is_secure(),
    )
    return response
