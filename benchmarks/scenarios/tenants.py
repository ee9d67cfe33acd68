"""Many tenants: what those in trouble cost the others."""

import itertools
import random
import time
from collections.abc import Iterator

from benchmarks.probes.commands import Probe, delivery, servers
from benchmarks.reporting.figure import Figure, per_item, rate
from benchmarks.rig import database
from benchmarks.rig.checks import expect
from benchmarks.rig.product import Leveling
from benchmarks.rig.rig import Rig
from benchmarks.scenarios.latency import percentile
from leveling import Submission
from leveling.db.redis import redis
from leveling.dependencies import controls

TENANTS_PER_ITEM = 0.5
BACKLOG_OF_EACH = 10
PER_SECOND, TICK = 200, 0.02
LONGER = 3

_HEALTHY = f"command = '{delivery.name}' AND tenant LIKE '%%up'"
_DONE = f"leveling_operation WHERE {_HEALTHY} AND ending = 'succeeded'"


def trouble(rig: Rig, leveling: Leveling) -> Iterator[Figure]:
    """Of 10,000 tenants, 1,000 are down and 100 hang. Those have a backlog, and get new work."""
    count = int(rig.sizes.count * TENANTS_PER_ITEM)
    kinds = ("hangs" if n % 100 == 1 else "down" if n % 10 == 0 else "up" for n in range(count))
    everyone = [f"{n:05}-{kind}" for n, kind in enumerate(kinds)]
    healthy = [tenant for tenant in everyone if tenant.endswith("up")]
    troubled = [tenant for tenant in everyone if not tenant.endswith("up")]
    leveling.reset()
    database.empty("leveling_tenantstate")
    _drain(rig, healthy[:2000], "warm-up")
    yield _drain(rig, healthy * 2, "healthy, alone")
    yield from _stream(rig, healthy, "alone")

    _submit(troubled * BACKLOG_OF_EACH)
    began = time.time()
    yield from _stream(rig, everyone, "as trouble begins")
    down = "leveling_tenantstate WHERE open_until IS NOT NULL"
    database.wait_for(lambda: database.count(down), len(troubled), "breakers opening")
    yield Figure("until every breaker is open", time.time() - began, "s")
    yield _drain(rig, healthy * 2, "healthy, among trouble")
    yield from _stream(rig, everyone, "among trouble")
    failed = "leveling_outbox WHERE stage IN ('dead', 'unknown') OR attempts > 0"
    expect(database.count(failed), 0, "items that lost an attempt")
    yield Figure("tenants' keys in Redis", _keys_at_rest(), "keys")
    leveling.reset()
    database.empty("leveling_tenantstate")


def _drain(rig: Rig, tenants: list[str], measure: str) -> Figure:
    controls.pause(servers.name, by="benchmark")
    _submit(tenants)
    total = database.count(_DONE) + len(tenants)
    with rig.metered() as cpu:
        began = time.time()
        controls.resume(servers.name, by="benchmark", at_once=True)
        ended = database.wait_for(lambda: database.count(_DONE), total, measure)
    return rate(measure, len(tenants), ended - began, cpu)


def _stream(rig: Rig, tenants: list[str], label: str) -> Iterator[Figure]:
    """From the commit to the start of the call, for the healthy ones."""
    chance, began = random.Random(0), time.time()
    with rig.metered(checkpoint=False) as cpu:
        for tick in range(int(LONGER * rig.sizes.seconds / TICK)):
            time.sleep(max(0, began + tick * TICK - time.time()))
            _submit(chance.choices(tenants, k=int(PER_SECOND * TICK)))
        total = database.count(f"leveling_operation WHERE {_HEALTHY}")
        database.wait_for(lambda: database.count(_DONE), total, label)
    found = database.rows(
        f"""SELECT result::float - date_part('epoch', received_at) FROM {_DONE}
            AND received_at >= to_timestamp(%(began)s)""",
        began=began,
    )
    waits = [wait for (wait,) in found]
    yield Figure(f"wait p50, {label}", percentile(waits, 50), "ms", len(waits))
    spent = per_item(cpu, len(waits))
    yield Figure(f"wait p99, {label}", percentile(waits, 99), "ms", len(waits), spent)


_keys = itertools.count()


def _submit(tenants: list[str]) -> None:
    delivery.submit_many(Submission(Probe(number=0), str(next(_keys)), each) for each in tenants)


def _keys_at_rest() -> int:
    """Only the probes that are under way should have any."""
    time.sleep(2)
    return sum(1 for _ in redis().scan_iter("*:tenant:*", count=1000))
