"""Permits that also count toward quotas."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice

from leveling.core.declaration import STARTING_TIME
from leveling.core.dependency import Dependency, Limit, quotas
from leveling.core.states import Priority
from leveling.db.sql import retry_on_outage
from leveling.dependencies.breaker import Report, Signal
from leveling.dependencies.permits import Grant, Offers, Permits
from leveling.dependencies.quotas import Quota, spending


class QuotaPermits(Permits):
    """A call counts from its permit, however it ends."""

    def __init__(self, dependency: Dependency, priority: Priority) -> None:
        super().__init__(dependency, priority)
        self.priority = priority

    def grant(self, offered: Offers, most: int, *, may_probe: bool) -> Grant:
        entries = dict(islice(offered, most))
        grant = super().grant(entries.items(), most, may_probe=may_probe)
        tenants = {token: entries[token].tenant for token in grant.granted}
        limits = {t: limit for t in set(tenants.values()) if quotas(limit := self._limit_of(t))}
        if not (tenants and (limits or quotas(self.dependency))):
            return grant
        return retry_on_outage(partial(self._spend, tenants, limits, grant.pause), STARTING_TIME)

    def _spend(
        self, tenants: Mapping[str, str], limits: Mapping[str, Limit], pause: float | None
    ) -> Grant:
        granted: list[str] = []
        refused: list[str] = []
        with spending(self.dependency, limits) as (shared, own):
            for token, tenant in tenants.items():
                needed = [shared, own[tenant]] if tenant in own else [shared]
                if all(quota.left(self.priority) for quota in needed):
                    granted.append(token)
                    for quota in needed:
                        quota.spend()
                else:
                    refused.append(token)
        self._give_up(refused)
        if used_up := {t: quota for t, quota in own.items() if not quota.left(Priority.NORMAL)}:
            self._hold_for_quotas(used_up)
        return Grant(granted, pause if shared.left(self.priority) else None, refused)

    def _give_up(self, tokens: Sequence[str]) -> None:
        Permits.release_all(self, [(token, Report(Signal.UNUSED)) for token in tokens])

    def _limit_of(self, tenant: str) -> Limit:
        return Limit()

    def _hold_for_quotas(self, used_up: Mapping[str, Quota]) -> None:
        """Of single tenants, which have a quota only in `TenantPermits`."""
