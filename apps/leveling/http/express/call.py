"""A request in a lane."""

import time
from typing import Any

Scope = dict[str, Any]


class Headers:
    __slots__ = ("raw",)

    def __init__(self, raw: dict[bytes, bytes]) -> None:
        self.raw = raw

    def get(self, name: str, default: str | None = None) -> str | None:
        value = self.raw.get(name.lower().encode())
        return default if value is None else value.decode("latin-1")


class Call:
    """Stands in for HttpRequest. Code that wants more of one fails, and so goes the usual way."""

    __slots__ = ("arguments", "auth", "body", "headers", "scope", "started")

    auth: Any

    def __init__(self, scope: Scope, arguments: dict[str, str]) -> None:
        self.started = time.monotonic()
        self.scope = scope
        self.arguments = arguments
        self.body = b""
        self.headers = Headers(dict(scope["headers"]))
