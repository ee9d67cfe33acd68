"""Django as the site runs it. Programs' requests skip the middleware that only pages need."""

import os
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver

from config.chunked import measure_body
from config.origin import PROBES
from config.pool import sweep_in_background

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "config.settings")
os.environ.setdefault("WEB_DATABASE_POOL", "16")


def handler_with(middleware: list[str]) -> WSGIHandler:
    # A handler reads the setting once, as it is built.
    usual, settings.MIDDLEWARE = settings.MIDDLEWARE, middleware
    try:
        return WSGIHandler()
    finally:
        settings.MIDDLEWARE = usual


pages = get_wsgi_application()
api = handler_with(settings.API_MIDDLEWARE)
sweep_in_background()
# Load the views now, not in the first request.
get_resolver().reverse_dict  # noqa: B018


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if "HTTP_TRANSFER_ENCODING" in environ:
        measure_body(environ)
    path = environ["PATH_INFO"]
    lean = path in PROBES or (path.startswith("/api/") and path != "/api/docs")
    return (api if lean else pages)(environ, start_response)
