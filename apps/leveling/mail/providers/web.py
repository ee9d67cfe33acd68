"""What the providers with an HTTP API have in common."""

import ssl
import time
from collections.abc import Iterator
from datetime import timedelta
from email.utils import quote
from typing import Any
from urllib.parse import unquote

import requests
from django.core.exceptions import ImproperlyConfigured
from django.utils.http import parse_http_date_safe
from urllib3.exceptions import ConnectTimeoutError

from leveling import Reject, Throttled, Unavailable
from leveling.mail.conf import MailSettings
from leveling.mail.providers.base import InDoubt, Provider

_USUAL_WAIT = 5
_LONGEST_WAIT = 3600


class WebProvider(Provider):
    name: str
    default_host: str

    def __init__(self, settings: MailSettings) -> None:
        super().__init__(settings)
        self.token = unquote(self.url.username or "")
        if not self.token:
            example = f"{self.name.lower()}://KEY@{self.default_host}"
            raise ImproperlyConfigured(f"The mail URL holds no key. Write it as {example}")
        plain = self.url.scheme.endswith("+http")
        if plain and not self.on_loopback:
            raise ImproperlyConfigured("A mail key is sent over plain HTTP to loopback only.")
        host = self.url.netloc.rpartition("@")[2] or self.default_host
        self.base_url = f"{'http' if plain else 'https'}://{host}"
        # A session keeps its connections open and, left alone, never repeats a request.
        self.session = requests.Session()
        self.session.trust_env = not self.on_loopback

    def close(self) -> None:
        self.session.close()

    def call(self, method: str, path: str, **request: Any) -> tuple[requests.Response, dict]:
        """Return the response and its JSON object, which is empty if a proxy answered instead."""
        try:
            response = self.session.request(
                method,
                self.base_url + path,
                timeout=(self.timeout / 4, self.timeout),
                allow_redirects=False,
                **request,
            )
        except requests.RequestException as error:
            raise outcome_of_silence(self.name, error) from None
        try:
            body = response.json()
        except ValueError:
            body = {}
        return response, body if isinstance(body, dict) else {}


def outcome_of_silence(name: str, error: BaseException) -> Exception:
    """Only a connection that was never made proves that the request did not arrive."""
    # urllib3 counts a refused connection and an unknown host as connection time-outs.
    never_connected = (ConnectTimeoutError, ssl.SSLCertVerificationError)
    if any(isinstance(cause, never_connected) for cause in _causes(error)):
        return Unavailable(f"cannot reach {name}")
    return InDoubt(f"no reply from {name}")


def outcome_of_status(name: str, status: int, retry_after: str = "") -> Exception:
    reason = f"{name} {status}"
    if status == 429:
        return Throttled(_wait(retry_after), reason)
    # The key, the account or the URL is wrong, which is no fault of this mail.
    if status in {401, 402, 403, 404, 405} or 300 <= status < 400:
        return Unavailable(reason, pause=True)
    if status in {408, 503}:
        return Unavailable(reason)
    if 400 <= status < 500:
        return Reject(reason)
    return InDoubt(reason)


def mailbox(name: str, address: str) -> str:
    return f'"{quote(name)}" <{address}>' if name else address


def _wait(retry_after: str) -> timedelta:
    if retry_after.isdecimal():
        seconds = float(retry_after)
    elif moment := parse_http_date_safe(retry_after):
        seconds = moment - time.time()
    else:
        seconds = _USUAL_WAIT
    return timedelta(seconds=min(max(seconds, 1), _LONGEST_WAIT))


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__
