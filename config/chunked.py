"""Django takes a body of no stated length for empty, and that is how some clients send JSON."""

from tempfile import SpooledTemporaryFile
from wsgiref.types import WSGIEnvironment

CHUNK = 2**16
# Past every route's own limit, so that a body which is cut short here is refused there.
MOST_BYTES = 40 * 2**20


def measure_body(environ: WSGIEnvironment) -> None:
    body = SpooledTemporaryFile(max_size=2**20)  # noqa: SIM115 (it goes with the request)
    while body.tell() < MOST_BYTES and (chunk := environ["wsgi.input"].read(CHUNK)):
        body.write(chunk)
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)
    environ["wsgi.input"] = body
