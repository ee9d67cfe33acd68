from django.http import HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import get_object_or_404
from django.utils import translation
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from leveling import Refused
from orders.checkout import CheckoutForm
from orders.models import Shop
from orders.views.page import browser_language, page


@never_cache  # each copy of the form carries a key of its own
@require_http_methods(["GET", "HEAD", "POST"])
def checkout(request: HttpRequest, slug: str) -> HttpResponse:
    shop = get_object_or_404(Shop, slug=slug)
    language = browser_language(request, shop)
    with translation.override(language):
        form = CheckoutForm(shop, language, request.POST if request.method == "POST" else None)
        if not form.is_valid():
            if "key" in form.errors:
                form.renew_key()
            return page(request, shop, "checkout.html", {"form": form}, 422 if form.errors else 200)
        try:
            order = form.place(visitor=request.META["REMOTE_ADDR"])
        except Refused as refusal:
            return _try_again(request, form, refusal)
    return HttpResponseRedirect(order.page_path, status=303)


def _try_again(request: HttpRequest, form: CheckoutForm, refusal: Refused) -> HttpResponse:
    if refusal.status in {409, 422}:
        form.renew_key()
        message = _("You already placed an order with this form. Send it again to place another.")
    elif refusal.status == 429:
        message = _("Too many orders were placed just now. Please try again later.")
    else:
        message = _("We are very busy and your order was not placed. Please try again shortly.")
    form.add_error(None, message)
    response = page(request, form.shop, "checkout.html", {"form": form}, refusal.status)
    if refusal.retry_after:
        response["Retry-After"] = refusal.retry_after
    return response
