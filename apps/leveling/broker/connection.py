"""A connection to RabbitMQ whose TLS is all in its URL.

Given `amqps://`, kombu takes any trusted certificate, whichever host it was issued to, and the
`ssl_` options that it reads from a URL have names that py-amqp refuses.
"""

import ssl
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

import kombu

# The names that redis-py reads from its URL too.
_FILES = {"ssl_ca_certs": "ca_certs", "ssl_certfile": "certfile", "ssl_keyfile": "keyfile"}


class Connection(kombu.Connection):
    def __init__(self, hostname: str, *args: Any, **options: Any) -> None:
        if "://" in hostname:  # a clone is given a bare host, and the options it already had
            nodes = hostname.split(";")
            hostname, options["ssl"] = _split(nodes[0])
            if len(nodes) > 1:
                options["alternates"] = nodes
        super().__init__(hostname, *args, **options)

    def ensure_connection(self, *args: Any, **options: Any) -> Any:
        """Try every 2 s. kombu's pause would grow to 30, and a pool idle long after an outage."""
        return super().ensure_connection(*args, **{"interval_step": 0, **options})

    def switch(self, conn_str: str) -> None:
        """Each node of a cluster must show a certificate for its own name."""
        url, tls = _split(conn_str)
        super().switch(url)
        self.ssl = tls


def _split(url: str) -> tuple[str, Any]:
    """The URL without its TLS options, and those options as py-amqp takes them."""
    address, _, query = url.partition("?")
    given = dict(parse_qsl(query))
    files = {_FILES[name]: given.pop(name) for name in _FILES if name in given}
    parts = urlsplit(address)
    if any(name.startswith("ssl") for name in given) or (files and parts.scheme != "amqps"):
        raise ValueError(f"For TLS, the broker's URL is amqps:// and takes {', '.join(_FILES)}.")
    tls = {"cert_reqs": ssl.CERT_REQUIRED, "server_hostname": parts.hostname, **files}
    return address + (f"?{urlencode(given)}" if given else ""), parts.scheme == "amqps" and tls
