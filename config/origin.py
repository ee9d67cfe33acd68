"""Refuses traffic that went around the edge, and so around its limits."""

import hmac
import json
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

# Asked of each process directly, by the orchestrator and by Prometheus, which has its own token.
PROBES = frozenset({"/healthz", "/readyz", "/metrics"})

REFUSAL = {
    "type": "about:blank",
    "status": 403,
    "title": "Forbidden",
    "detail": "This server answers only through the site's public address.",
}


def behind_edge(application: WSGIApplication, secrets: list[str]) -> WSGIApplication:
    accepted = [secret.encode() for secret in secrets]

    def guard(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        shown = environ.pop("HTTP_X_ORIGIN_SECRET", "").encode()
        if any(hmac.compare_digest(shown, secret) for secret in accepted):
            environ["REMOTE_ADDR"] = environ.get("HTTP_X_REAL_IP", environ["REMOTE_ADDR"])
        elif environ["PATH_INFO"] not in PROBES:
            start_response("403 Forbidden", [("Content-Type", "application/problem+json")])
            return [json.dumps(REFUSAL).encode()]
        return application(environ, start_response)

    return guard
