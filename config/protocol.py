"""Uvicorn's fast HTTP parser, with the bounds that it leaves to a proxy."""

import asyncio
import sys
from typing import Any

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_HEADER_BYTES = 256 * 1024
STALL_SECONDS = 30.0


class Protocol(HttpToolsProtocol):
    _header_bytes = 0
    _moved = True

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._drop_if_stalled()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        self._latest = data
        super().data_received(data)
        self._latest = b""
        if self._header_bytes > MOST_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too large.")

    def on_headers_complete(self) -> None:
        self._header_bytes, self._moved = 0, True
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes, self._moved = 0, True
        super().on_body(body)

    def resume_writing(self) -> None:
        self._moved = True
        super().resume_writing()

    def _drop_if_stalled(self) -> None:
        """A client that has stopped would keep its place, and perhaps a thread, for ever."""
        cycle, flow = self.cycle, self.flow
        under_way = cycle is not None and not cycle.response_complete
        our_turn = under_way and not flow.write_paused and (flow.read_paused or not cycle.more_body)
        if not (self._moved or our_turn):
            return self.transport.abort()
        self._moved = our_turn
        self._watch = self.loop.call_later(STALL_SECONDS, self._drop_if_stalled)
        return None

    def _should_upgrade(self) -> bool:
        return True

    def handle_websocket_upgrade(self) -> None:
        """Decline any upgrade, by reading the request again without it.

        Java and curl offer HTTP/2 this way, and the parser then skips the body.
        """
        if self.scope["method"] == "CONNECT":
            return self.send_400_response("This is not a proxy.")
        stopped: Any = sys.exception()
        lines = [b"%s %s HTTP/1.1" % (self.scope["method"].encode(), self.url)]
        lines += [b": ".join(header) for header in self.headers if header[0] != b"upgrade"]
        self.parser = httptools.HttpRequestParser(self)
        return self.data_received(b"\r\n".join([*lines, b"", self._latest[stopped.args[0] :]]))
