"""Refuses traffic that went around the edge, and so around its limits."""

import hmac
import json
from collections.abc import Awaitable, Callable
from typing import Any

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]

# Asked of each process directly, by the orchestrator and by Prometheus, which has its own token.
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})

REFUSAL = {
    "type": "about:blank",
    "status": 403,
    "title": "Forbidden",
    "detail": "This server answers only through the site's public address.",
}


def behind_edge(application: Application, secrets: list[str]) -> Application:
    accepted = [secret.encode() for secret in secrets]

    async def guard(scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        shown = headers.get(b"x-origin-secret", b"")
        scope["headers"] = [each for each in scope["headers"] if each[0] != b"x-origin-secret"]
        if any(hmac.compare_digest(shown, secret) for secret in accepted):
            if visitor := headers.get(b"x-real-ip"):
                scope["client"] = visitor.decode("latin-1"), 0
        elif scope["path"] not in PROBES:
            problem = [(b"content-type", b"application/problem+json")]
            await send({"type": "http.response.start", "status": 403, "headers": problem})
            return await send({"type": "http.response.body", "body": json.dumps(REFUSAL).encode()})
        return await application(scope, receive, send)

    return guard
