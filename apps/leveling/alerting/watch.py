"""The monitor watches the system, and the relay and an outside service watch the monitor."""

import time
from datetime import timedelta
from functools import partial

from leveling import clock
from leveling.alerting import channels, delivery, ledger
from leveling.conf import config
from leveling.domain import outages, registry
from leveling.domain.diagnosis import diagnose
from leveling.domain.findings import Kind
from leveling.engine import situation
from leveling.engine.daemon import surviving
from leveling.models import Alert, Notice, Process

EVERY = timedelta(seconds=5)
MONITOR_CHECK_SECONDS = 10
ALERTS_KEPT = timedelta(days=90)
NOTICES_KEPT = timedelta(days=2)

_check_at = 0.0


def watch() -> None:
    ledger.record(diagnose(situation.assess()))
    delivery.deliver()


def watch_monitor() -> None:
    """For the relay to call as often as it likes."""
    global _check_at
    if time.monotonic() >= _check_at:
        _check_at = time.monotonic() + MONITOR_CHECK_SECONDS
        with surviving("check on the monitor"):
            check_monitor()


def check_monitor() -> None:
    """Only raises the alert: the monitor resolves it when it is back."""
    if not (sign := situation.signs()[Process.Kind.MONITOR]).alive:
        owners = tuple(sorted({command.owner for command in registry.commands.values()}))
        ledger.record([outages.silent_monitor(sign, owners)], [Kind.MONITOR])
        delivery.deliver()


def send_heartbeat() -> None:
    if url := config().heartbeat_url:
        delivery.in_background("send the heartbeat", partial(channels.ping, url))


def forget_old_alerts() -> None:
    Alert.objects.filter(resolved_at__lt=clock.now() - ALERTS_KEPT).delete()
    Notice.objects.filter(created_at__lt=clock.now() - NOTICES_KEPT).delete()
