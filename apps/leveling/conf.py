"""The LEVELING setting, with its defaults."""

import os
from dataclasses import dataclass, field
from datetime import timedelta
from functools import cache
from typing import Any

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.signals import setting_changed
from django.dispatch import receiver

from leveling.core.policy import Policy

# Notice within about 20 seconds that the database has gone silent, as in a failover.
LIBPQ_TIMEOUTS = {
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 3,
    "keepalives_count": 3,
    "tcp_user_timeout": 20_000,
}


@dataclass(frozen=True)
class Config:
    broker_url: str = field(default="amqp://127.0.0.1//", repr=False)
    redis_url: str = field(default="redis://127.0.0.1", repr=False)
    queue_prefix: str = "leveling."
    celery_app: str | None = ""
    metrics_token: str = field(default="", repr=False)
    max_payload_bytes: int = 256 * 1024
    max_backlog: int = 2_000_000
    max_delayed: int = 25_000_000
    tenant_share: float = 0.5
    tenant_per_minute: int = 1_000_000
    policy: Policy = field(default_factory=Policy)
    max_workers: int = 4 * (os.cpu_count() or 1)
    dead_letter_retention: timedelta = timedelta(days=14)
    alerts: dict[str, list[str]] = field(default_factory=dict, repr=False)
    heartbeat_url: str = field(default="", repr=False)
    site_url: str = ""
    runbook_url: str = ""
    flower_url: str = ""
    trace_url: str = ""
    release: str = "unknown"


@cache
def config() -> Config:
    given = {name.lower(): value for name, value in getattr(settings, "LEVELING", {}).items()}
    try:
        return Config(policy=Policy(**given.pop("policy", {})), **given)
    except (TypeError, ValueError) as error:
        raise ImproperlyConfigured(f"The LEVELING setting is wrong: {error}") from error


@receiver(setting_changed)
def _reload(**_: Any) -> None:
    config.cache_clear()
