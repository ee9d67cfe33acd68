import time

from django.db import connection
from pydantic import BaseModel

from leveling import Job, Reject, command

TABLE = """
    CREATE TABLE bench_probe (
        turn bigserial, number int, line text, started_at double precision
    )
"""


class Probe(BaseModel):
    number: int
    line: str = ""


def record(probe: Probe) -> None:
    started_at = time.time()
    with connection.cursor() as cursor:
        cursor.execute(
            "INSERT INTO bench_probe (number, line, started_at) VALUES (%s, %s, %s)",
            [probe.number, probe.line, started_at],
        )


@command("probe.plain", owner="benchmarks")
def plain(job: Job[Probe]) -> None:
    record(job.payload)


@command("probe.ordered", owner="benchmarks", ordering=lambda probe: probe.line)
def ordered(job: Job[Probe]) -> None:
    record(job.payload)


@command("probe.fragile", owner="benchmarks")
def fragile(job: Job[Probe]) -> None:
    """Is a dead letter until the table holds a row, so that there is something to replay."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT FROM bench_probe LIMIT 1")
        if cursor.fetchone() is None:
            raise Reject("not repaired yet")
    record(job.payload)
