from django.http import HttpRequest, HttpResponse
from ninja import Router

from leveling.http import ACCEPTS, accepted
from orders import notifying
from orders.api.auth import KEY_HEADER, keyed
from orders.schemas import NotificationIn

router = Router()


@router.post("/notifications", response=ACCEPTS, openapi_extra=KEY_HEADER)
def notify(request: HttpRequest, notification: NotificationIn) -> HttpResponse:
    """Mail a password reset, a payment failure, or one marketing mail whose url unsubscribes."""
    return accepted(notifying.notify(keyed(request, notification)))
