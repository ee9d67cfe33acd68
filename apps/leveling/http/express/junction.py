"""The ASGI application that sends each request down a lane, or the usual way."""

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


def with_express_lanes(usual: Application, api: NinjaAPI, *, at: str) -> Application:
    """`at` is where the API is mounted, such as "/api/". A lane runs none of the middleware."""
    lanes = defaultdict(list)
    for route, operation in _operations(api):
        if parts := parts_of(operation):
            lane = Lane(operation, parts, at + route)
            for method in operation.methods:
                lanes[method].append((path(at + route, parts.view).pattern.regex.match, lane))

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        for matches, lane in lanes.get(scope.get("method", ""), ()):
            if found := matches(scope["path"]):
                call = Call(scope, found.groupdict())
                if _is_plain(call):
                    return await serve(lane, call, receive, send)
        return await usual(scope, receive, send)

    async def serve(lane: Lane, call: Call, receive: Receive, send: Send) -> None:
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            call.body += message.get("body", b"")
            if not message.get("more_body"):
                break
        if not (reply := await lane.join(call)):
            return await usual(call.scope, _once_more(call.body, receive), send)
        await send(
            {"type": "http.response.start", "status": reply.status, "headers": reply.headers}
        )
        return await send({"type": "http.response.body", "body": reply.body})

    return application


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
