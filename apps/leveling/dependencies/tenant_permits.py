"""Permits for a dependency that has limits for each tenant, inside its own."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from django.db import Error
from redis import RedisError

from leveling.core.declaration import STARTING_TIME
from leveling.core.dependency import Dependency, Limit, quotas
from leveling.core.entry import Entry
from leveling.core.states import Priority
from leveling.db import clock
from leveling.db.sql import is_outage, retry_on_outage
from leveling.dependencies import tenant_breaker, tenant_gate, tenants
from leveling.dependencies.breaker import Health, Report, Signal
from leveling.dependencies.permits import RENEW_SECONDS, Grant, Offers, Permits
from leveling.dependencies.quota_permits import QuotaPermits
from leveling.dependencies.quotas import Quota
from leveling.dependencies.tenant_breaker import FAILING
from leveling.dependencies.tenant_gate import Ask
from leveling.models import TenantState

POLL_SECONDS = 0.01

PATIENCE_SECONDS = 0.2
"""A tenant that gets no permit for this long has its work sent back, which frees the process."""

SLOW_SECONDS, SLOW_TIMES_FASTEST = 2, 4
"""A call is slow if it takes longer than both."""

MANY_FAILING = 20

SLOWEST_POLLED_RATE = 0.5
"""Below this, a tenant is held between its calls."""

_UNTROUBLED = TenantState()


class TenantPermits(QuotaPermits):
    """The dependency hears only of successes, so no tenant's failures can hold up another."""

    def __init__(self, dependency: Dependency, priority: Priority) -> None:
        super().__init__(dependency, priority)
        self._states: dict[str, TenantState | None] = {}
        self._calls: dict[str, Entry] = {}
        self._granted_at: dict[str, float] = {}
        self._busy_since: dict[str, float] = {}
        self._sent_back: set[str] = set()
        self._failing: set[str] = set()
        self._holding: set[str] = set()
        self._scarce = False
        self._fastest = 0.0
        self._read_at = retry_on_outage(clock.read, STARTING_TIME), time.monotonic()

    def expect(self, entries: Iterable[Entry]) -> None:
        if new := {entry.tenant for entry in entries if entry.tenant not in self._states}:
            found = tenants.find([self.dependency.name], new)
            states = retry_on_outage(lambda: list(found.all()), STARTING_TIME)
            self._states |= dict.fromkeys(new)
            self._remember(states)

    def grant(self, offered: Offers, most: int, *, may_probe: bool) -> Grant:
        if self._scarce:
            # The dependency itself is the limit, so most tenants' permits would be taken in vain.
            room, pause = self.available(may_probe=may_probe)
            if not room:
                return Grant([], pause)
            self._scarce, most = room < most, min(room, most)
        refused: set[str] = set()
        try:
            passed = self._pass_gate(self._sort_out(offered, refused), most)
        except RedisError:
            return Grant([], RENEW_SECONDS, refused)
        if not passed:
            self._scarce = False
            return Grant([], POLL_SECONDS, refused)
        granted, pause, over_quota = super().grant(passed.items(), most, may_probe=may_probe)
        self._free({token: (passed[token], -1) for token in passed.keys() - granted})
        self._scarce |= len(granted) < len(passed)
        with self._changing:
            self._calls |= {token: passed[token] for token in granted}
        self._granted_at |= dict.fromkeys(granted, time.monotonic())
        self._hold_at_slow_rates({passed[token].tenant for token in granted})
        return Grant(granted, pause if self._scarce else pause and 0, {*refused, *over_quota})

    def is_known_slow(self, token: str) -> bool:
        return bool(self._state(self._calls[token].tenant).slow_seconds)

    def _sort_out(self, offered: Offers, refused: set[str]) -> Offers:
        """The calls to ask for, those of failing tenants last. Adds the others to `refused`."""
        now, patient_since = self._now(), time.monotonic() - PATIENCE_SECONDS
        self._sent_back.update(t for t, since in self._busy_since.items() if since < patient_since)
        last = []
        for token, entry in offered:
            if entry.tenant not in self._states:
                self.expect([entry])
            if entry.tenant in self._sent_back or (
                entry.tenant in self._holding
                and self._state(entry.tenant).withholds(
                    entry.id, entry.failures, self.priority, now
                )
            ):
                refused.add(token)
            elif entry.tenant in self._failing:
                last.append((token, entry))
            else:
                yield token, entry
        yield from last

    def _pass_gate(self, offered: Offers, most: int) -> dict[str, Entry]:
        """Take the tenants' permits. One that was busy is asked for once, and keeps nobody out."""
        asks, wanted, left, asked = [], {}, most, Counter[str]()
        for token, entry in offered:
            ask, busy = self._ask(token, entry), entry.tenant in self._busy_since
            if asked[entry.tenant] < (1 if busy else ask.second + 1):
                asks.append(ask)
                wanted[token] = entry
                asked[entry.tenant] += 1
                if not (left := left - (not busy)):
                    break
        passed, now = {}, time.monotonic()
        for ask, answer in zip(asks, self._gate("acquire", asks, most), strict=True):
            if answer == "granted":
                passed[ask.token] = wanted[ask.token]
                self._busy_since.pop(ask.tenant, None)
            elif answer == "busy":
                self._busy_since.setdefault(ask.tenant, now)
            elif answer == "held":
                self._sent_back.add(ask.tenant)
        return passed

    def renew(self, tokens: Iterable[str]) -> None:
        tokens = list(tokens)
        super().renew(tokens)
        with self._changing, suppress(RedisError):
            held = self._calls.keys() & tokens
            self._gate("renew", [Ask(self._calls[token].tenant, token) for token in held])

    def note_running(self, tokens: Iterable[str]) -> None:
        """A call that hangs may end only with its process, so its tenant is marked before that."""
        running = {token: time.monotonic() - self._granted_at[token] for token in tokens}
        slow = {self._calls[token].tenant: s for token, s in running.items() if self._is_slow(s)}
        if new := [tenant for tenant in slow if not self._state(tenant).slow_seconds]:
            self._change(new, lambda state: setattr(state, "slow_seconds", slow[state.tenant]))

    def release_all(self, reports: Sequence[tuple[str, Report]]) -> dict[str, Health]:
        with self._changing:
            entries = {token: self._calls.pop(token) for token in dict(reports)}
        made = [(entries[token], each) for token, each in reports if each.signal != Signal.UNUSED]
        seconds = {token: _seconds_since_start(each) for token, each in reports}
        # First, so that no other worker takes the place of a call that was told to wait.
        self._learn(made)
        self._free({token: (entry, seconds[token]) for token, entry in entries.items()})
        passed_on = [(token, _for_dependency(each)) for token, each in reports]
        super().release_all(sorted(passed_on, key=lambda each: each[1].signal))
        down = {t for t, each in reports if each.signal == Signal.FAILED}
        return {
            token: Health(token in down and self._state(entry.tenant).is_down)
            for token, entry in entries.items()
        }

    def _learn(self, made: list[tuple[Entry, Report]]) -> None:
        if not (news := {entry.tenant for entry, each in made if self._is_news(entry, each)}):
            return
        now, calls = self._now(), defaultdict(list)
        for entry, report in made:
            calls[entry.tenant].append((entry, report))

        def learn(state: TenantState) -> None:
            for entry, report in calls[state.tenant]:
                state.slow_seconds = report.seconds if self._is_slow(report.seconds) else None
                tenant_breaker.learn(state, report, now, first_try=not entry.failures)
                if state.probe_id == entry.id:
                    state.probe_id = None

        failed_before = set(self._failing)
        self._change(news, learn)
        if len(self._failing) >= MANY_FAILING:
            # Back with the relay, their calls no longer keep newer work out of the workers.
            self._sent_back |= self._failing - failed_before
        # For the other workers' messages. Those that come later read the row.
        holds = [Ask(tenant, first=_hold_for(self._state(tenant), now)) for tenant in news]
        with suppress(RedisError):
            self._gate("hold", [hold for hold in holds if hold.first > 0])

    def _is_news(self, entry: Entry, report: Report) -> bool:
        state = self._state(entry.tenant)
        changed_pace = self._is_slow(report.seconds) != bool(state.slow_seconds)
        return report.signal in FAILING or bool(state.failing_since) or changed_pace

    def _is_slow(self, seconds: float) -> bool:
        return seconds > max(SLOW_SECONDS, SLOW_TIMES_FASTEST * self._fastest)

    def _hold_at_slow_rates(self, served: Iterable[str]) -> None:
        rates = {tenant: self._limit_of(tenant).per_second for tenant in served}
        slow = {t: rate for t, rate in rates.items() if rate and rate < SLOWEST_POLLED_RATE}
        if slow:
            self._change(slow, lambda state: state.hold(self._after(1 / slow[state.tenant])))

    def _hold_for_quotas(self, used_up: Mapping[str, Quota]) -> None:
        def hold(state: TenantState) -> None:
            state.hold(self._after(used_up[state.tenant].wait(Priority.HIGH)))
            state.reserved_until = self._after(used_up[state.tenant].wait(Priority.NORMAL))

        self._change(used_up, hold)

    def _change(self, changed: Iterable[str], change: Callable[[TenantState], None]) -> None:
        """If the database is away, the tenant's next call says the same again."""
        now = self._now()
        try:
            with tenants.changing(self.dependency.name, changed, now) as states:
                for state in states.values():
                    change(state)
                    holds = state.withholds_from(Priority.LOW, now) is not None
                    if holds or state.check_at or state.probe_at:
                        state.schedule(now)
        except Error as error:
            if not is_outage(error):
                raise
        else:
            self._remember(states.values())

    def _remember(self, states: Iterable[TenantState]) -> None:
        now = self._now()
        for state in states:
            self._states[state.tenant] = state
            (self._failing.add if state.failing_since else self._failing.discard)(state.tenant)
            if state.withholds_from(self.priority, now) is not None:
                self._holding.add(state.tenant)

    def _state(self, tenant: str) -> TenantState:
        return self._states[tenant] or _UNTROUBLED

    def _limit_of(self, tenant: str) -> Limit:
        return tenants.limit_of(self.dependency, self._states[tenant])

    def _ask(self, token: str, entry: Entry) -> Ask:
        limit = self._limit_of(entry.tenant)
        at_once = limit.concurrency or self.dependency.concurrency
        return Ask(entry.tenant, token, limit.per_second or 0, at_once)

    def _free(self, calls: Mapping[str, tuple[Entry, float]]) -> None:
        asks = [self._ask(t, entry)._replace(second=s) for t, (entry, s) in calls.items()]
        with suppress(RedisError):
            self._gate("release", asks)

    def _gate(self, action: str, asks: list[Ask], most: int = 0) -> list[str]:
        if not asks:
            return []
        self._fastest, answers = tenant_gate.run(action, self.dependency.name, asks, most)
        return answers

    def _after(self, seconds: float) -> datetime:
        return self._now() + timedelta(seconds=seconds)

    def _now(self) -> datetime:
        read, at = self._read_at
        return read + timedelta(seconds=time.monotonic() - at)


def permits_for(dependency: Dependency, priority: Priority) -> Permits:
    kind = (
        TenantPermits if dependency.per_tenant else QuotaPermits if quotas(dependency) else Permits
    )
    return kind(dependency, priority)


def _seconds_since_start(report: Report) -> float:
    """Negative if no call was made."""
    if report.signal == Signal.UNUSED:
        return -1
    return report.seconds + (time.monotonic() - report.ended_at if report.ended_at else 0)


def _for_dependency(report: Report) -> Report:
    failed = report.signal in (*FAILING, Signal.REJECTED)
    return report._replace(signal=Signal.ANSWERED) if failed else report


def _hold_for(state: TenantState, now: datetime) -> float:
    throttled = (state.held_until - now).total_seconds() if state.held_until else 0
    down = (
        tenant_breaker.FIRST_COOLDOWN.total_seconds() if state.is_down and state.open_until else 0
    )
    return max(min(throttled, STARTING_TIME.total_seconds()), down)
