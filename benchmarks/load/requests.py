"""Requests as bytes, made before the clock starts."""

import http.client
import json
import socket
from typing import Any

from config.stack.ports import LOOPBACK


def post(path: str, token: str, body: Any, key: str = "") -> bytes:
    content = json.dumps(body).encode()
    headers = [
        "Content-Type: application/json",
        f"Content-Length: {len(content)}",
        *([f"Idempotency-Key: {key}"] if key else []),
    ]
    return head("POST", path, token, *headers) + content


def head(method: str, path: str, token: str, *headers: str) -> bytes:
    lines = [f"{method} {path} HTTP/1.1", f"Host: {LOOPBACK}", f"Authorization: Bearer {token}"]
    return "\r\n".join([*lines, *headers, "", ""]).encode()


def status_of(port: int, request: bytes) -> int:
    with socket.create_connection((LOOPBACK, port), timeout=60) as server:
        server.sendall(request)
        with http.client.HTTPResponse(server) as response:
            response.begin()
            return response.status
