from django.core.signing import BadSignature
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import translation
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from orders import optouts
from orders.models import Shop
from orders.views.page import browser_language, page


@csrf_exempt  # RFC 8058: the mailbox provider posts here, with no cookie, and is not redirected
@never_cache
@require_http_methods(["GET", "HEAD", "POST"])
def unsubscribe(request: HttpRequest, slug: str, token: str) -> HttpResponse:
    """GET only asks, because virus scanners follow every link in a mail."""
    shop = get_object_or_404(Shop, slug=slug)
    try:
        pseudonym = optouts.pseudonym_in(token)
    except BadSignature:
        raise Http404 from None
    if request.method == "POST":
        optouts.opt_out(pseudonym)
    done = optouts.has_used_link(pseudonym)
    with translation.override(browser_language(request, shop)):
        return page(request, shop, "unsubscribe.html", {"done": done})
