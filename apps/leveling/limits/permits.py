"""Fleet-wide permits to call a dependency. Without Redis there are none, so the limits hold."""

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from enum import StrEnum
from importlib.resources import files
from typing import Any

from redis import RedisError
from redis.commands.core import Script

from leveling.domain.dependency import Dependency
from leveling.domain.snapshot import DependencyState
from leveling.domain.states import Priority
from leveling.redis_client import key, redis

LEASE_SECONDS = 5
RENEW_SECONDS = 0.25
RATE_SECONDS = 5

# Read with the code that calls them, so that an upgrade in place cannot mix two versions.
_SCRIPTS = {
    name: Script(None, files("leveling.limits").joinpath(f"{name}.lua").read_bytes())  # type: ignore[arg-type]
    for name in ("acquire", "release", "renew")
}


class Signal(StrEnum):
    """What a call says about its dependency."""

    SUCCEEDED = "succeeded"
    ANSWERED = "answered"
    THROTTLED = "throttled"
    FAILED = "failed"
    UNUSED = "unused"


class Permits:
    def __init__(self, dependency: Dependency, priority: Priority) -> None:
        self.dependency = dependency
        # The odometer: Redis's reading at the last permit, and ours, which goes back with it.
        self.seen: int | None = 0
        self.reading = 0
        self._rank = list(Priority).index(priority) + 1
        self._held: set[str] = set()
        self._changing = threading.Lock()

    def acquire(self, tokens: Sequence[str]) -> tuple[int, float]:
        """Returns how many of the tokens got a permit, and the seconds until it is worth asking."""
        limits = (self.dependency.per_second or 0, self.dependency.concurrency)
        try:
            granted, wait, seen = self._run("acquire", *limits, self._rank, LEASE_SECONDS, *tokens)
        except RedisError:
            return 0, RENEW_SECONDS
        self.seen = seen and int(float(seen))
        self._held.update(tokens[:granted])
        return granted, float(wait)

    def renew(self, tokens: Iterable[str]) -> None:
        with self._changing, suppress(RedisError):
            if held := self._held.intersection(tokens):
                self._run("renew", LEASE_SECONDS, self.reading, *held)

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

    def release(self, token: str, signal: Signal, seconds: float = 0, witness: str = "") -> bool:
        """Returns whether the breaker is open.

        `seconds` is how long the call took, or how long a throttling provider asks us to wait.
        Failures with the same `witness` count once toward the breaker.
        """
        with self._changing:
            self._held.discard(token)
        try:
            call = (token, signal, witness or token, seconds, self.dependency.concurrency)
            return bool(self._run("release", *call, self._rank, self.reading))
        except RedisError:
            return False

    def _run(self, script: str, *args: str | float) -> Any:
        return _SCRIPTS[script](_keys(self.dependency.name), args, client=redis())


def inspect(dependency: Dependency) -> DependencyState:
    limits = DependencyState(per_second=dependency.per_second, concurrency=dependency.concurrency)
    state, holders, _, ends, *_ = _keys(dependency.name)
    try:
        seconds, microseconds = redis().time()
        now = seconds + microseconds / 1e6
        pipeline = redis().pipeline(transaction=False)
        pipeline.hsetnx(state, "known_since", now)
        pipeline.hgetall(state)
        pipeline.zcount(holders, now, math.inf)
        pipeline.zcount(ends, now - RATE_SECONDS, math.inf)
        _, fields, in_flight, calls = pipeline.execute()
    except RedisError:
        return limits.model_copy(update={"reachable": False})
    known = {name: float(value) for name, value in fields.items()}
    limits.held_for = max(0, known.get("held_until", 0) - now)
    if "failing_since" in known:
        limits.breaker = "open" if limits.held_for else "probing"
        limits.failing_for = now - known["failing_since"]
    limits.allowed_concurrency = int(min(known.get("allowed", math.inf), dependency.concurrency))
    limits.in_flight = in_flight
    limits.calls_per_second = calls / RATE_SECONDS
    limits.latency = known.get("latency")
    limits.saturated = bool(limits.held_for) or now - known.get("refused_at", 0) < RATE_SECONDS
    return limits


def forget_trouble(name: str) -> None:
    """Close the breaker and end a provider's hold, on an operator's word."""
    state, *_, failing, _ = _keys(name)
    with suppress(RedisError):
        redis().hdel(state, "failing_since", "cooldown", "held_until", "ramp_from", "allowed")
        redis().delete(failing)


def highest_reading(name: str) -> int | None:
    """Of the dependency's odometer, since Redis was last emptied."""
    seen = redis().zscore(_keys(name)[-1], "highest")
    return None if seen is None else int(seen)


def note_reading(name: str, reading: int) -> None:
    redis().zadd(_keys(name)[-1], {"highest": reading}, gt=True)


def _keys(name: str) -> list[str]:
    parts = ("state", "holders", "starts", "ends", "failing", "odometer")
    return [key("dependency", name, part) for part in parts]
