"""Submitting from Python, and running commands that are not batches."""

from collections.abc import Callable, Iterator

from django.utils import timezone

from benchmarks.breadth.stopwatch import Stopwatch
from benchmarks.probes.commands import Probe, fragile, ordered, plain, record
from benchmarks.reporting.figure import Figure
from benchmarks.rig import database
from benchmarks.rig.checks import expect
from leveling import Command, Submission
from leveling.deadletters import replay
from leveling.dependencies import controls
from leveling.models import DeadLetter, Operation
from leveling.outbox.prune import prune

_OUT_OF_ORDER = """(
    SELECT number < lag(number) OVER (PARTITION BY line ORDER BY turn) AS early FROM bench_probe
    WHERE line > ''
) AS probes WHERE early"""


def submitting(watch: Stopwatch, count: int) -> Iterator[Figure]:
    database.empty("bench_probe")
    controls.resume(plain.name, by="benchmark", at_once=True)
    yield watch.often("submit", lambda n: plain.submit(Probe(number=n), key=f"single:{n}"))
    _wait_for_probes(21)
    yield from running(watch, count // 4, tenants=count // 20)
    yield from _run(watch, "a key each", ordered, 5 * count, line=str, run_only=count // 4)


def running(watch: Stopwatch, count: int, tenants: int) -> Iterator[Figure]:
    yield from _run(watch, "plain command", plain, count)
    yield from _run(watch, "many tenants", plain, count, tenant=lambda n: f"t{n % tenants}")
    yield from _run(watch, "one hot key", ordered, count, line=lambda n: "hot")


def make_dead_letters(watch: Stopwatch, count: int) -> Iterator[Figure]:
    database.empty("bench_probe", "leveling_deadletter", "leveling_affectedoperation")
    controls.pause(fragile.name, by="benchmark")
    fragile.submit_many(Submission(Probe(number=n), key=str(n)) for n in range(count))

    def reject() -> None:
        controls.resume(fragile.name, by="benchmark", at_once=True)
        database.wait_for(DeadLetter.objects.count, count, "dead letters")

    yield watch.elsewhere("dead-lettering", count, reject)


def replay_them(watch: Stopwatch, count: int) -> Iterator[Figure]:
    record(Probe(number=-1))

    def run() -> None:
        letters, rate = DeadLetter.objects.all(), replay.MOST_PER_SECOND
        replay.start(
            letters, limit=count, rate=rate, by="benchmark", reason="timing", description=""
        )
        _wait_for_probes(count + 1)

    yield watch.elsewhere("replay", count, run)


def prune_old(watch: Stopwatch, count: int) -> Iterator[Figure]:
    # Periodic functions add operations meanwhile.
    earlier = Operation.objects.filter(received_at__lt=timezone.now())
    kept = earlier.count()
    watch.rig.leveling.remember(count, days_ago=400)
    yield watch.once("prune", count, lambda: sum(prune()))
    expect(earlier.count(), kept, "operations left by prune")


def _run(
    watch: Stopwatch,
    name: str,
    command: Command[Probe],
    count: int,
    tenant: Callable[[int], str] = lambda n: "",
    line: Callable[[int], str] = lambda n: "",
    run_only: int | None = None,
) -> Iterator[Figure]:
    """With `run_only`, the rest stays paused: a backlog for the pages that are timed later."""
    database.empty("bench_probe")
    controls.pause(command.name, by="benchmark")
    submissions = [
        Submission(Probe(number=n, line=line(n)), key=f"{name}:{n}", tenant=tenant(n))
        for n in range(count)
    ]

    def drain() -> None:
        controls.resume(command.name, by="benchmark", at_once=True)
        database.wait_for(lambda: database.count("bench_probe"), run_only or count, "probes run")

    yield watch.once(f"{name}: submit_many", count, lambda: command.submit_many(submissions))
    figure = watch.elsewhere(f"{name}: run", run_only or count, drain)
    controls.pause(command.name, by="benchmark")
    under_way = "leveling_outbox WHERE stage = 'dispatched'"
    database.wait_for(lambda: not database.count(under_way), 1, "the last probes")
    _wait_for_probes(
        count - database.count("leveling_outbox WHERE command = %(c)s", c=command.name)
    )
    expect(database.count(_OUT_OF_ORDER), 0, "commands run out of order")
    yield figure


def _wait_for_probes(count: int) -> None:
    database.wait_for(lambda: database.count("bench_probe"), count, "probes run")
    ran = database.rows("SELECT count(*), count(DISTINCT number) FROM bench_probe")[0]
    expect(ran, (count, count), "probes run, and distinct ones")
