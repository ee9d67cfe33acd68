"""What a load balancer asks."""

from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse

from leveling import clock


def healthz(request: HttpRequest) -> HttpResponse:
    return JsonResponse({"status": "alive"})


def readyz(request: HttpRequest) -> HttpResponse:
    """Accepting needs only PostgreSQL, so the site is ready without RabbitMQ and Redis."""
    try:
        clock.read()
    except Error:
        return JsonResponse({"status": "no database"}, status=503)
    return JsonResponse({"status": "ready"})
