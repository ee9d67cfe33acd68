"""Runs Django in a fixed number of threads.

Its own ASGI handler starts one for each request, and reads the whole body first.
"""

import json
import os
import time
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from a2wsgi import WSGIMiddleware

from config.origin import Application

THREADS = int(os.environ.get("WEB_THREADS", 32))
LONGEST_WAIT_SECONDS = 10

BUSY = {
    "type": "about:blank",
    "status": 503,
    "title": "Busy",
    "detail": "Wait, then send the same request again.",
}


def in_threads(django: WSGIApplication) -> Application:
    def unless_too_late(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if time.monotonic() < environ["asgi.scope"]["queued_at"] + LONGEST_WAIT_SECONDS:
            return django(environ, start_response)
        headers = [("Content-Type", "application/problem+json"), ("Retry-After", "2")]
        start_response("503 Service Unavailable", headers)
        return [json.dumps(BUSY).encode()]

    bridge: Any = WSGIMiddleware
    # While the database is away every other thread waits for it, and the process is still alive.
    shared, liveness = bridge(unless_too_late, THREADS), bridge(django, 1)

    async def application(scope: dict[str, Any], receive: Any, send: Any) -> None:
        scope["queued_at"] = time.monotonic()
        # A probe has no body, for which that one thread might wait.
        alone = scope["path"] == "/healthz" and b"transfer-encoding" not in dict(scope["headers"])
        await (liveness if alone else shared)(scope, receive, send)

    return application
