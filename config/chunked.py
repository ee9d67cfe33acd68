"""Bodies of no stated length, coming and going."""

from collections.abc import Callable
from tempfile import SpooledTemporaryFile
from wsgiref.types import WSGIEnvironment

from django.http import HttpRequest, HttpResponse

View = Callable[[HttpRequest], HttpResponse]

CHUNK = 2**16
# Past every route's own limit, so that a body which is cut short here is refused there.
MOST_BYTES = 40 * 2**20


def measure_body(environ: WSGIEnvironment) -> None:
    """Django would take it for empty, and that is how some clients send JSON."""
    body = SpooledTemporaryFile(max_size=2**20)  # noqa: SIM115 (it goes with the request)
    while body.tell() < MOST_BYTES and (chunk := environ["wsgi.input"].read(CHUNK)):
        body.write(chunk)
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    environ["wsgi.input"] = body


def state_length(get_response: View) -> View:
    """As CommonMiddleware does, which would also refuse a probe that asks by address."""

    def middleware(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        if not response.streaming:
            response["Content-Length"] = len(response.content)
        return response

    return middleware
