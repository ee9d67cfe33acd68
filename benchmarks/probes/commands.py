import asyncio
import time
from datetime import datetime
from functools import lru_cache

from pydantic import BaseModel

from benchmarks import probes
from benchmarks.probes import AT_ONCE, STEPS
from leveling import Dependency, Job, Limit, Reject, Run, Unavailable, command, query, workflow

TABLE = """
    CREATE TABLE bench_probe (
        turn bigserial, number int, line text, started_at double precision
    )
"""


class Probe(BaseModel):
    number: int
    line: str = ""


def record(probe: Probe) -> None:
    probes.record(probe.number, probe.line)


@command("probe.plain", owner="benchmarks")
def plain(job: Job[Probe]) -> None:
    record(job.payload)


@command("probe.ordered", owner="benchmarks", ordering=lambda probe: probe.line)
def ordered(job: Job[Probe]) -> None:
    record(job.payload)


@command("probe.fragile", owner="benchmarks")
def fragile(job: Job[Probe]) -> None:
    """Is a dead letter until the table holds a row, so that there is something to replay."""
    if not _is_repaired(job.now):
        raise Reject("not repaired yet")
    record(job.payload)


@lru_cache(maxsize=1)
def _is_repaired(at: datetime) -> bool:
    """Asked once for a message, so that a replayed job costs what a plain one does."""
    return bool(query("SELECT 1 FROM bench_probe LIMIT 1"))


@command("probe.empty", owner="benchmarks", repeatable=True)
def empty(job: Job[Probe]) -> None:
    probes.record_sample(job.payload.number)


@command("probe.waiting", owner="benchmarks", repeatable=True, queue="waiting")
def waiting(job: Job[Probe]) -> None:
    time.sleep(0.02)
    record(job.payload)


@command("probe.guarded", owner="benchmarks", dependency=Dependency("nothing", concurrency=64))
def guarded(job: Job[Probe]) -> None:
    probes.record_sample(job.payload.number)


SLOW_SERVER = Dependency("slow-server", concurrency=AT_ONCE)


@command("probe.awaiting", owner="benchmarks", dependency=SLOW_SERVER, repeatable=True)
async def awaiting(job: Job[Probe]) -> None:
    await probes.call_slow_server()
    if probes.is_sampled(job.payload.number):
        await asyncio.to_thread(record, job.payload)


REPLY_SECONDS = 0.05
TIMEOUT_SECONDS = 10

servers = Dependency(
    "probe-servers", concurrency=500, per_tenant=Limit(per_second=5, concurrency=2)
)


@command("probe.delivery", owner="benchmarks", dependency=servers, repeatable=True)
async def delivery(job: Job[Probe]) -> float:
    """A tenant's name says how its server behaves. Returns when the call started."""
    started_at = time.time()
    if job.tenant.endswith("hangs"):
        await asyncio.sleep(TIMEOUT_SECONDS)
        raise Unavailable("timed out")
    await asyncio.sleep(REPLY_SECONDS)
    if job.tenant.endswith("down"):
        raise Unavailable("HTTP 503")
    return started_at


@workflow("probe.steps", owner="benchmarks")
def steps(run: Run[Probe]) -> None:
    for line in STEPS:
        run.call(line, plain, Probe(number=run.payload.number, line=line))


@workflow("probe.map", owner="benchmarks")
def fan_out(run: Run[Probe]) -> int:
    return len(run.map("all", plain, (Probe(number=n) for n in range(run.payload.number))))
