"""Picks the provider that the mail URL names."""

from functools import cache
from typing import Any
from urllib.parse import urlsplit

from django.core import checks
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver
from django.utils.module_loading import import_string

from leveling.mail import conf
from leveling.mail.providers.base import Provider

# Imported on use: a site on SMTP need not load an HTTP client.
_BY_SCHEME = {
    "smtp": "smtp.Smtp",
    "smtp+tls": "smtp.Smtp",
    "smtp+ssl": "smtp.Smtp",
    "smtps": "smtp.Smtp",
    "resend": "resend.Resend",
    "resend+http": "resend.Resend",
    "postmark": "postmark.Postmark",
    "postmark+http": "postmark.Postmark",
    "anymail": "other.Anymail",
}


@cache
def current() -> Provider:
    settings = conf.read()
    path = _BY_SCHEME.get(urlsplit(settings.url).scheme)
    if path is None:
        schemes = ", ".join(f"{scheme}://" for scheme in _BY_SCHEME)
        raise ImproperlyConfigured(f"The mail URL (EMAIL_URL) must start with one of {schemes}")
    return import_string(f"{__name__}.{path}")(settings)


@receiver(setting_changed)
def _forget_provider(setting: str, **kwargs: Any) -> None:
    if setting == "LEVELING_MAIL" and current.cache_info().currsize:
        current().close()
        current.cache_clear()


@checks.register("mail")
def _check_provider(**kwargs: Any) -> list[checks.CheckMessage]:
    try:
        current()
    except (ImproperlyConfigured, ValueError, OSError) as error:
        return [checks.Error(f"Mail cannot be sent: {error}", id="leveling.mail.E001")]
    return []
