"""Many tenants: what those in trouble cost the others."""

import itertools
import random
import statistics
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from benchmarks.probes.commands import Probe, delivery, servers
from benchmarks.reporting.figure import Figure, per_item, rate
from benchmarks.rig import database
from benchmarks.rig.checks import expect
from benchmarks.rig.product import Leveling
from benchmarks.rig.rig import Rig
from benchmarks.scenarios.latency import percentile
from leveling import Submission
from leveling.db.redis import redis
from leveling.dependencies import controls, permits

TENANTS_PER_ITEM = 0.5
ITEMS_OF_EACH, BACKLOG_OF_EACH = 2, 10
PER_SECOND, TICK = 200, 0.02
LONGER = 3

_HEALTHY = f"command = '{delivery.name}' AND tenant LIKE '%%up'"
_DONE = f"leveling_operation WHERE {_HEALTHY} AND ending = 'succeeded'"


class Phase(NamedTuple):
    rate: Figure
    p50: Figure
    p99: Figure


def trouble(rig: Rig, leveling: Leveling) -> Iterator[Figure]:
    """Of 10,000 tenants, 1,000 are down and 100 hang. Those have a backlog, and get new work.

    The healthy ones are timed alone before and after that, which cancels a drift of the machine.
    """
    count = int(rig.sizes.count * TENANTS_PER_ITEM)
    kinds = ("hangs" if n % 100 == 1 else "down" if n % 10 == 0 else "up" for n in range(count))
    everyone = [f"{n:05}-{kind}" for n, kind in enumerate(kinds)]
    healthy = [tenant for tenant in everyone if tenant.endswith("up")]
    troubled = [tenant for tenant in everyone if not tenant.endswith("up")]
    _reset(leveling)
    _drain(rig, healthy, "warm-up")
    yield from (before := _phase(rig, everyone, healthy, healthy, "alone, before"))

    _submit(troubled * BACKLOG_OF_EACH)
    began = time.time()
    yield from _stream(rig, everyone, everyone, "as trouble begins")
    down = "leveling_tenantstate WHERE open_until IS NOT NULL"
    database.wait_for(lambda: database.count(down), len(troubled), "breakers opening")
    yield Figure("until every breaker is open", time.time() - began, "s")
    yield from (among := _phase(rig, everyone, healthy, everyone, "among trouble"))
    failed = "leveling_outbox WHERE stage IN ('dead', 'unknown') OR attempts > 0"
    expect(database.count(failed), 0, "items that lost an attempt")
    yield Figure("tenants' keys in Redis", _keys_at_rest(), "keys")

    _reset(leveling)
    yield from (after := _phase(rig, everyone, healthy, healthy, "alone, after"))
    for name, first, during, last in zip(Phase._fields, before, among, after, strict=True):
        ratio = during.value / statistics.mean([first.value, last.value])
        kept = ratio if name == "rate" else 1 / ratio
        yield Figure(f"{name} kept among trouble", 100 * kept, "%")


def _reset(leveling: Leveling) -> None:
    """Calls that still hang would keep their permits, and mark their tenants again."""
    leveling.reset()
    database.wait_for(lambda: not permits.inspect(servers).in_flight, 1, "hanging calls")
    database.empty("leveling_tenantstate")


def _phase(
    rig: Rig, everyone: list[str], healthy: list[str], sending: list[str], label: str
) -> Phase:
    drained = _drain(rig, healthy * ITEMS_OF_EACH, f"healthy, {label}")
    return Phase(drained, *_stream(rig, everyone, sending, label))


def _drain(rig: Rig, tenants: list[str], measure: str) -> Figure:
    controls.pause(servers.name, by="benchmark")
    _submit(tenants)
    with rig.metered() as cpu:
        began = time.time()
        controls.resume(servers.name, by="benchmark", at_once=True)
        _wait_for_healthy(measure)
    done, ended = database.rows(
        f"""SELECT count(*), date_part('epoch', max(finished_at)) FROM {_DONE}
            AND finished_at > %(began)s""",
        began=datetime.fromtimestamp(began, UTC),
    )[0]
    expect(done, len(tenants), "healthy items that succeeded")
    return rate(measure, len(tenants), ended - began, cpu)


def _stream(rig: Rig, everyone: list[str], sending: list[str], label: str) -> tuple[Figure, Figure]:
    """From the commit to the start of the call, for the healthy ones. Theirs is always the same."""
    chance, senders, began = random.Random(0), set(sending), time.time()
    with rig.metered(checkpoint=False) as cpu:
        for tick in range(int(LONGER * rig.sizes.seconds / TICK)):
            time.sleep(max(0, began + tick * TICK - time.time()))
            drawn = chance.choices(everyone, k=int(PER_SECOND * TICK))
            _submit([tenant for tenant in drawn if tenant in senders])
        _wait_for_healthy(label)
    found = database.rows(
        f"""SELECT result::float - date_part('epoch', received_at) FROM {_DONE}
            AND received_at >= to_timestamp(%(began)s)""",
        began=began,
    )
    waits = [wait for (wait,) in found]
    spent = per_item(cpu, len(waits))
    return (
        Figure(f"wait p50, {label}", percentile(waits, 50), "ms", len(waits)),
        Figure(f"wait p99, {label}", percentile(waits, 99), "ms", len(waits), spent),
    )


def _wait_for_healthy(what: str) -> None:
    left = f"leveling_outbox WHERE {_HEALTHY}"
    database.wait_for(lambda: -database.count(left), 0, what)


_keys = itertools.count()


def _submit(tenants: list[str]) -> None:
    delivery.submit_many(Submission(Probe(number=0), str(next(_keys)), each) for each in tenants)


def _keys_at_rest() -> int:
    """Only the probes that are under way should have any."""
    time.sleep(2)
    return sum(1 for _ in redis().scan_iter("*:tenant:*", count=1000))
