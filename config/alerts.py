"""Where alerts go, from the environment."""

from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote, urlsplit

import django
from django.core.exceptions import ImproperlyConfigured

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def directory(environ: Mapping[str, str]) -> dict[str, list[str]]:
    """ALERT_TO is the operator's, and ALERT_TO_SHOP is for the owner "shop"."""
    return {
        name.removeprefix("ALERT_TO").lstrip("_").lower() or "operator": addresses
        for name, value in environ.items()
        if name == "ALERT_TO" or name.startswith("ALERT_TO_")
        if (addresses := value.replace(",", " ").split())
    }


def mail_settings(environ: Mapping[str, str]) -> dict[str, Any]:
    """Django's own mail settings, which only alerts use. The URL reads as EMAIL_URL does."""
    url = urlsplit(environ.get("ALERT_EMAIL_URL") or environ.get("EMAIL_URL", ""))
    if not url.scheme.startswith("smtp"):
        addresses = [address for each in directory(environ).values() for address in each]
        if any("://" not in address for address in addresses):
            raise ImproperlyConfigured("To send alerts by mail, set ALERT_EMAIL_URL to smtp://…")
        return {}
    implicit = url.scheme in ("smtp+ssl", "smtps")
    needs_tls = url.scheme == "smtp+tls" or bool(url.username and url.hostname not in LOOPBACK)
    options = {
        "host": url.hostname,
        "port": url.port or (465 if implicit else 587 if needs_tls else 25),
        "username": unquote(url.username or ""),
        "password": unquote(url.password or ""),
        "use_ssl": implicit,
        "use_tls": needs_tls and not implicit,
        "timeout": 10,
    }
    if django.VERSION >= (6, 1):
        return {"MAILERS": {"default": {"OPTIONS": options}}}
    renamed = {"username": "host_user", "password": "host_password"}
    return {f"EMAIL_{renamed.get(name, name).upper()}": value for name, value in options.items()}
