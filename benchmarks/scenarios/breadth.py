from collections.abc import Iterator

from benchmarks.breadth import admin, commands, files, pages, starting
from benchmarks.breadth.stopwatch import Stopwatch
from benchmarks.reporting.figure import Figure
from benchmarks.rig.product import Leveling
from benchmarks.rig.rig import Rig
from benchmarks.scenarios.comparison import grade_backlog
from benchmarks.scenarios.scale import load_backlog


def breadth(rig: Rig, leveling: Leveling) -> Iterator[Figure]:
    """Each item leaves its rows behind for the next, as on a site in use."""
    for size, count in {"small": max(rig.sizes.count // 100, 20), "large": rig.sizes.count}.items():
        watch = Stopwatch(rig, size)
        load_backlog(rig, leveling, count)
        grade_backlog(rig, leveling, "drain", count)
        rig.shop.stock(count)

        yield from pages.quiz(watch, questions=20)
        yield from pages.quiz(watch, questions=200)
        yield from pages.storefront(watch)
        yield from files.exports(watch, count)
        yield files.long_quiz(watch, count // 10)
        yield from files.imports(watch, pupils=count, questions=min(count // 10, 500))
        yield from commands.submitting(watch, count)
        yield commands.make_dead_letters(watch, count // 4)
        yield pages.metrics(watch)
        yield from starting.verbs(watch)
        yield from admin.pages(watch)
        yield commands.replay_them(watch, count // 4)
        yield from commands.prune_old(watch, 5 * count)
    yield from starting.up(Stopwatch(rig, "small"))
