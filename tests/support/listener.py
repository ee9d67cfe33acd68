"""A server on loopback that takes webhooks."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from standardwebhooks import Webhook

LOOPBACK = "127.0.0.1"


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def id(self):
        return self.headers["webhook-id"]

    def verify(self, secret):
        return Webhook(secret).verify(self.body, self.headers)


class Listener(ThreadingHTTPServer):
    """Answers with `status`, `headers` and `text`, unless `behave(handler)` answers instead."""

    request_queue_size = 128

    def __init__(self, tls=None):
        super().__init__((LOOPBACK, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"http://{LOOPBACK}:{self.server_port}/hook"
        self.status, self.headers, self.text, self.behave = 200, {}, b"", None
        self.requests, self.connections = [], 0
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.005], daemon=True).start()

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        """The sender hangs up on purpose."""

    def events(self, type=None):
        bodies = [json.loads(each.body) for each in self.requests]
        return [each["data"] for each in bodies if each["type"] == type] if type else bodies


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server.requests.append(Request(self.path, dict(self.headers), body))
        if server.behave and not server.behave(self):
            return
        self.send_response(server.status)
        for name, value in {"Content-Length": len(server.text), **server.headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(server.text)

    do_GET = do_POST

    def log_message(self, *_):
        pass
