"""The engine's own duties, and its canary."""

from datetime import timedelta

from leveling.alerting import checks, watch
from leveling.canary.bird import canary
from leveling.domain.registry import periodic
from leveling.engine import restore, sampling

__all__ = ["canary", "checks"]

periodic(every=restore.EVERY)(restore.watch)
periodic(every=sampling.EVERY)(sampling.Sampler().sample)
periodic(every=watch.EVERY)(watch.watch)
periodic(every=timedelta(seconds=30))(watch.send_heartbeat)
periodic(every=timedelta(hours=1))(watch.forget_old_alerts)
