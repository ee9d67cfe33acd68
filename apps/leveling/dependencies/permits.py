"""Fleet-wide permits to call a dependency. Without Redis there are none, so the limits hold."""

import hashlib
import logging
import math
import threading
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from importlib.resources import files
from itertools import groupby, islice
from typing import Any, NamedTuple

from redis import RedisError, ResponseError
from redis.commands.core import Script

from leveling.core.dependency import Dependency
from leveling.core.entry import Entry
from leveling.core.snapshot import CALL_RATE_SECONDS, DependencyState
from leveling.core.states import Priority
from leveling.db.redis import in_one_slot, key, redis
from leveling.dependencies.breaker import Health, Report, Signal
from leveling.telemetry.repeats import Repeats

logger = logging.getLogger(__name__)

LEASE_SECONDS = 5
RENEW_SECONDS = 0.25

# A script takes its tokens as one argument, since redis-py is slow to pack many.
# Read with the code that calls them, so that an upgrade in place cannot mix two versions.
_SCRIPTS = {
    name: Script(None, files("leveling.dependencies").joinpath(f"{name}.lua").read_bytes())  # type: ignore[arg-type]
    for name in ("acquire", "breaker", "renew")
}

_refusals = Repeats()

Offers = Iterable[tuple[str, Entry]]
"""Each call's token and its first entry. They are read only as far as needed."""


class Keys(NamedTuple):
    """A dependency's keys, in the order in which the scripts take them."""

    state: str
    holders: str
    starts: str
    ends: str
    watermark: str
    streak: str
    subjects: str
    bounces: str

    @classmethod
    def of(cls, dependency: str) -> "Keys":
        # Every release must use the same names, or an upgrade would double the limits for a time.
        parts = ("state", "holders", "starts", "ends", "odometer", "streak", "subjects", "bounces")
        return cls(*(key("dependency", in_one_slot(dependency), part) for part in parts))


class Grant(NamedTuple):
    granted: Sequence[str]
    pause: float | None
    """As `Permits.acquire` returns it."""
    refused: Collection[str] = ()
    """The calls that cannot start soon, and should go back to the relay."""


class Permits:
    def __init__(self, dependency: Dependency, priority: Priority) -> None:
        self.dependency = dependency
        # The call watermark: as Redis had it at the last permit, and as our last call set it.
        self.seen: int | None = 0
        self.watermark = 0
        self._rank = priority.rank
        self._held: set[str] = set()
        self._changing = threading.Lock()

    def acquire(self, tokens: Sequence[str], *, may_probe: bool) -> tuple[int, float | None]:
        """Returns how many of the tokens got a permit, and the seconds until it is worth asking.

        No seconds: only probes get a permit now, and the relay chooses those.
        """
        granted, pause = self._ask_for(" ".join(tokens), may_probe=may_probe)
        self._held.update(tokens[:granted])
        return granted, pause

    def available(self, *, may_probe: bool) -> tuple[int, float | None]:
        """What `acquire` could give now. It takes no permit."""
        return self._ask_for("", "look", may_probe=may_probe)

    def _ask_for(self, *request: str, may_probe: bool) -> tuple[int, float | None]:
        limits = (self.dependency.per_second or 0, self.dependency.concurrency)
        asking = (self._rank, LEASE_SECONDS, int(may_probe))
        try:
            count, wait, seen = self._run("acquire", *limits, *asking, *request)
        except RedisError:
            return 0, RENEW_SECONDS
        self.seen = seen and int(float(seen))
        return count, float(wait) if wait else None

    def expect(self, entries: Iterable[Entry]) -> None:
        """Read at once what is needed to grant permits for these."""

    def grant(self, offered: Offers, most: int, *, may_probe: bool) -> Grant:
        """Permits for up to `most` of these calls."""
        tokens = [token for token, _ in islice(offered, most)]
        granted, pause = self.acquire(tokens, may_probe=may_probe)
        return Grant(tokens[:granted], pause)

    def is_known_slow(self, token: str) -> bool:
        """Whether this call can be expected to take much longer than the others."""
        return False

    def renew(self, tokens: Iterable[str]) -> None:
        with self._changing, suppress(RedisError):
            if held := self._held.intersection(tokens):
                self._run("renew", LEASE_SECONDS, self.watermark, " ".join(held))

    @contextmanager
    def renewing(self, in_use: Callable[[], Iterable[str]]) -> Iterator[None]:
        """From a thread, since calls go on while their worker waits on a hook or the database."""
        over = threading.Event()

        def keep_renewing() -> None:
            while not over.wait(RENEW_SECONDS):
                self.renew(in_use())

        threading.Thread(target=keep_renewing, daemon=True).start()
        try:
            yield
        finally:
            over.set()

    def note_running(self, tokens: Iterable[str]) -> None:
        """Called a few times a second, where the database may be used."""

    def release(self, token: str, report: Report) -> Health:
        return self.release_all([(token, report)])[token]

    def release_all(self, reports: Sequence[tuple[str, Report]]) -> dict[str, Health]:
        """In the order in which the calls ended. Successes in a row take one round trip."""
        with self._changing:
            self._held.difference_update(token for token, _ in reports)
        health: dict[str, Health] = {}
        for signal, alike in groupby(reports, lambda each: each[1].signal):
            calls = list(alike)
            together = signal in (Signal.SUCCEEDED, Signal.ANSWERED, Signal.UNUSED)
            for group in [calls] if together else [[call] for call in calls]:
                health |= dict.fromkeys((token for token, _ in group), self._report(group))
        return health

    def _report(self, calls: Sequence[tuple[str, Report]]) -> Health:
        report, now = calls[-1][1], time.monotonic()
        # A subject may be an address, and Redis holds nothing of a customer's.
        subject = hashlib.blake2b(
            report.subject.encode(errors="replace"), digest_size=8
        ).hexdigest()
        # Tenants' servers differ in speed, and a slow one must not ease the limit of the others.
        eases = int(not self.dependency.per_tenant)
        permit = (self.dependency.concurrency, self._rank, self.watermark)
        outcome = (report.signal, subject, report.reason, report.asked_wait, int(report.confirmed))
        times = " ".join(
            [f"{token} {c.seconds:.6f} {now - (c.ended_at or now):.6f}" for token, c in calls]
        )
        try:
            is_open, *broken_for = self._run(
                "breaker", *permit, *outcome, times, eases, int(report.lasting_doubt)
            )
        except RedisError:
            return Health()
        return Health(bool(is_open), *(timedelta(seconds=float(each)) for each in broken_for))

    def _run(self, script: str, *args: str | float) -> Any:
        return _run(script, self.dependency.name, *args)


class Unlimited(Permits):
    """For work with no dependency, and for tests."""

    def acquire(self, tokens: Sequence[str], *, may_probe: bool) -> tuple[int, float]:
        return len(tokens), 0

    def _report(self, calls: Sequence[tuple[str, Report]]) -> Health:
        return Health()


def inspect(dependency: Dependency) -> DependencyState:
    limits = DependencyState(per_second=dependency.per_second, concurrency=dependency.concurrency)
    try:
        keys = Keys.of(dependency.name)
        # Asks for no permit, to learn whether the server would run the script at all.
        _run("acquire", dependency.name, 0, dependency.concurrency, 0, LEASE_SECONDS, 1, "")
        seconds, microseconds = redis().time()
        now = seconds + microseconds / 1e6
        pipeline = redis().pipeline(transaction=False)
        pipeline.hgetall(keys.state)
        pipeline.hget(keys.streak, "checking_until")
        pipeline.zcount(keys.holders, now, math.inf)
        pipeline.zcount(keys.ends, now - CALL_RATE_SECONDS, math.inf)
        fields, checking_until, in_flight, calls = pipeline.execute()
    except RedisError as error:
        refusal = str(error)[:200] if isinstance(error, ResponseError) else ""
        return limits.model_copy(update={"reachable": False, "refusal": refusal})
    known = {name: float(value) for name, value in fields.items()}
    limits.held_for = max(0, known.get("held_until", 0) - now)
    if "failing_since" in known:
        limits.breaker = "open" if limits.held_for else "probing"
        limits.failing_for = now - known["failing_since"]
    limits.probes_only = "failing_since" in known or float(checking_until or 0) > now
    limits.allowed_concurrency = int(min(known.get("allowed", math.inf), dependency.concurrency))
    limits.in_flight = in_flight
    limits.calls_per_second = calls / CALL_RATE_SECONDS
    limits.latency = known.get("latency")
    limits.saturated = bool(limits.held_for) or now - known.get("refused_at", 0) < CALL_RATE_SECONDS
    return limits


def reset_breaker(name: str) -> None:
    """Close the breaker and end a provider's hold, because an operator asks."""
    with suppress(RedisError):
        keys = Keys.of(name)
        redis().hdel(keys.state, "failing_since", "cooldown", "held_until", "ramp_from", "allowed")
        redis().delete(keys.streak, keys.subjects)


def highest_watermark(name: str) -> int | None:
    """The highest that Redis has seen, since it was last emptied."""
    seen = redis().zscore(Keys.of(name).watermark, "highest")
    return None if seen is None else int(seen)


def note_watermark(name: str, watermark: int) -> None:
    redis().zadd(Keys.of(name).watermark, {"highest": watermark}, gt=True)


def _run(script: str, dependency: str, *args: str | float) -> Any:
    try:
        return _SCRIPTS[script](Keys.of(dependency), args, client=redis())
    except ResponseError as error:
        if _refusals.admit(dependency) is not None:
            logger.error("Redis refuses the script that limits %s: %s", dependency, error)
        raise
