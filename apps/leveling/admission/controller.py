"""Admission, from a snapshot of the backlog that each process renews once a second."""

import math
import threading
import time
from collections import Counter
from datetime import datetime
from typing import Any

from redis import RedisError

from leveling.admission import backlog_counts, snapshot_cache
from leveling.admission.bounds import Arrival, Load, admit, over_backlog
from leveling.conf import config
from leveling.core.declaration import Declaration
from leveling.core.snapshot import Snapshot
from leveling.core.states import Stage
from leveling.core.submission import Refused

REFRESH_SECONDS = 1
FALLBACK_SECONDS = 5


class AdmissionController:
    def __init__(self) -> None:
        self._counting = threading.Lock()
        self._refreshing = threading.Lock()
        self.reset()

    def reset(self) -> None:
        self._load = Load()
        self._minute = 0
        self._pooled: Counter[str] = Counter()
        self._taken_at: datetime | None = None
        self._refresh_at = -math.inf

    def admit(self, command: Declaration[Any], arrivals: list[Arrival]) -> list[Stage | Refused]:
        """Decide on each of these arrivals, and count those that come in."""
        self._refresh()
        bounds = backlog_counts.bounds()
        minute, second = divmod(int(time.time()), 60)
        with self._counting:
            if minute != self._minute:
                self._minute, self._pooled, self._load.this_minute = minute, Counter(), Counter()
            # Shedding is decided for each arrival by chance, so none stands for the others.
            if len(arrivals) > 1 and not command.sheddable:
                kinds = Counter(arrivals)
                self._load.add(command.name, kinds)
                # If there is room for one more after all of them, there was room for each.
                stages = {kind: admit(command, kind, self._load, bounds, second) for kind in kinds}
                if all(isinstance(stage, Stage) for stage in stages.values()):
                    return [stages[arrival] for arrival in arrivals]
                self._load.add(command.name, kinds, sign=-1)
            decisions = []
            for arrival in arrivals:
                decisions.append(decision := admit(command, arrival, self._load, bounds, second))
                if not isinstance(decision, Refused):
                    self._load.add(command.name, {arrival: 1})
        return decisions

    def take_back(self, command: Declaration[Any], arrivals: list[Arrival]) -> None:
        """For those that were admitted, and then not stored."""
        with self._counting:
            self._load.add(command.name, Counter(arrivals), sign=-1)

    def has_room(self, command: Declaration[Any]) -> bool:
        self._refresh()
        with self._counting:
            return over_backlog(command, self._load, config().max_backlog) < 0

    def backlog_by_tenant(self, command: Declaration[Any]) -> dict[str, int]:
        """Of its largest tenants, and of those that this process has just served."""
        self._refresh()
        with self._counting:
            return {t: n for (name, t), n in self._load.by_tenant.items() if name == command.name}

    def deferring(self) -> list[str]:
        """The commands whose new work is being deferred."""
        self._refresh()
        return [name for name, state in self._load.states.items() if state.deferring]

    def is_paused(self, command: Declaration[Any]) -> bool:
        """As it was a few seconds ago."""
        state = self._load.states.get(command.name)
        return state is not None and state.paused

    def _refresh(self) -> None:
        if time.monotonic() < self._refresh_at or not self._refreshing.acquire(blocking=False):
            return
        try:
            started = time.monotonic()
            snapshot, rest = self._from_redis(), float(REFRESH_SECONDS)
            if snapshot is None:
                # Redis or the monitor is down. Count for ourselves, to keep the hard bounds.
                snapshot = backlog_counts.snapshot()
                rest = max(FALLBACK_SECONDS, 50 * (time.monotonic() - started))
            self._refresh_at = time.monotonic() + rest
            if snapshot.taken_at != self._taken_at:
                with self._counting:
                    self._taken_at = snapshot.taken_at
                    self._load.reset_to(snapshot)
        finally:
            self._refreshing.release()

    def _from_redis(self) -> Snapshot | None:
        with self._counting:
            minute, this_minute, pooled = self._minute, self._load.this_minute, self._pooled
            fresh = {t: n - pooled[t] for t, n in this_minute.items() if n != pooled[t]}
        try:
            totals = snapshot_cache.pool_arrivals(minute, fresh)
            with self._counting:
                for tenant, total in totals.items():
                    this_minute[tenant] += total - pooled[tenant] - fresh[tenant]
                    pooled[tenant] = total
            return snapshot_cache.read()
        except RedisError:
            return None


admission = AdmissionController()
