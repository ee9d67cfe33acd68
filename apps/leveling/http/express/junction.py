"""The ASGI application that sends each request down a lane, or the usual way."""

import asyncio
import math
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from django.urls import path
from ninja import NinjaAPI
from ninja.operation import Operation

from leveling.http.express.call import Call, Scope
from leveling.http.express.lane import Lane
from leveling.http.express.view import parts_of

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Application = Callable[[Scope, Receive, Send], Awaitable[None]]

# A larger body would hold up the rest of its group.
MOST_BYTES = 64 * 1024
# While commands are coming in, reads wait for the next tick of this length, and go as one group.
GIVING_WAY_SECONDS = 0.05


def with_express_lanes(usual: Application, api: NinjaAPI, *, at: str) -> Application:
    """`at` is where the API is mounted, such as "/api/". A lane runs none of the middleware."""
    junction = _Junction(usual)
    for route, operation in _operations(api):
        if parts := parts_of(operation):
            matches = path(at + route, parts.view).pattern.regex.match
            lane = Lane(operation, parts, at + route)
            for method in operation.methods:
                junction.lanes[method].append((matches, lane))
    return junction


class _Junction:
    def __init__(self, usual: Application) -> None:
        self.lanes: dict[str, list[tuple[Any, Lane]]] = defaultdict(list)
        self._usual = usual
        self._written_at = -math.inf

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        call, lane = self._find_lane(scope)
        if call is None or lane is None:
            return await self._usual(scope, receive, send)
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            call.body += message.get("body", b"")
            if not message.get("more_body"):
                break
        if scope["method"] != "GET":
            self._written_at = call.started
        elif call.started < self._written_at + GIVING_WAY_SECONDS:
            await asyncio.sleep(-time.monotonic() % GIVING_WAY_SECONDS)
        if not (reply := await lane.join(call)):
            return await self._usual(scope, _once_more(call.body, receive), send)
        status, headers, body = reply
        await send({"type": "http.response.start", "status": status, "headers": headers})
        return await send({"type": "http.response.body", "body": body})

    def _find_lane(self, scope: Scope) -> tuple[Call, Lane] | tuple[None, None]:
        for matches, lane in self.lanes.get(scope.get("method", ""), ()):
            if (found := matches(scope["path"])) and _is_plain(
                call := Call(scope, found.groupdict())
            ):
                return call, lane
        return None, None


def _operations(api: NinjaAPI) -> Iterator[tuple[str, Operation]]:
    # Only the bound copies know the authentication that they inherit.
    for router in api._get_bound_routers():
        operations = [each for view in router.path_operations.values() for each in view.operations]
        for url, operation in zip(router.urls_paths(router.prefix), operations, strict=True):
            yield str(url.pattern), operation


def _is_plain(call: Call) -> bool:
    headers = call.headers.raw
    return (
        len(headers) == len(call.scope["headers"])
        and b"transfer-encoding" not in headers
        and int(headers.get(b"content-length", 0)) <= MOST_BYTES
        and (b"content-length" in headers or call.scope["http_version"] == "1.1")
    )


def _once_more(body: bytes, receive: Receive) -> Receive:
    unread = [{"type": "http.request", "body": body, "more_body": False}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    return replay
