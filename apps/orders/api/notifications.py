from django.http import HttpRequest
from ninja import Router

from leveling.http import ACCEPTS, express
from orders import notifying
from orders.api.auth import KEY_HEADER, keyed
from orders.idempotency import Request
from orders.schemas import NotificationIn

router = Router()


@router.post("/notifications", response=ACCEPTS, openapi_extra=KEY_HEADER)
@express(notifying.notify)
def notify(request: HttpRequest, notification: NotificationIn) -> Request[NotificationIn]:
    """Mail a password reset, a payment failure, or one marketing mail whose url unsubscribes."""
    return keyed(request, notification)
