"""Keep a day of history, for the charts and the service objectives."""

from collections import Counter
from datetime import datetime, timedelta

from redis import RedisError

from leveling import clock
from leveling.domain.objectives import ACCEPT_SECONDS
from leveling.domain.situation import SITE
from leveling.domain.snapshot import Depth
from leveling.domain.states import Status
from leveling.engine import overview
from leveling.models import Sample
from leveling.telemetry import counters

EVERY = timedelta(seconds=15)
KEPT = timedelta(hours=25)

Moved = Counter[counters.Series]


class Sampler:
    def __init__(self) -> None:
        self._last: tuple[datetime, Moved] | None = None

    def sample(self) -> None:
        snapshot, now = overview.read(), clock.read()
        moved, seconds = self._movement(now)
        rows = [_of_site(moved)]
        for name, state in snapshot.commands.items():
            row = _of_command(name, state.depth, moved)
            if row.depth or row.arrived or row.runs or row.failed or row.met or row.missed:
                rows.append(row)
        for row in rows:
            row.at, row.seconds = now, seconds
        Sample.objects.bulk_create(rows)
        Sample.objects.filter(at__lt=now - KEPT).delete()

    def _movement(self, now: datetime) -> tuple[Moved, float]:
        last, self._last = self._last, None
        try:
            totals = Counter(counters.read())
            self._last = now, totals
        except RedisError:
            last = None
        # After a long gap another monitor may have acted, and has recorded this movement itself.
        if last is None or not timedelta() < now - last[0] < 4 * EVERY:
            return Counter(), EVERY.total_seconds()
        then, earlier = last
        emptied = bool(earlier - totals)
        return totals if emptied else totals - earlier, (now - then).total_seconds()


def _of_command(name: str, depth: Depth, moved: Moved) -> Sample:
    completed, late = moved["endings", name, Status.SUCCEEDED], moved["late", name]
    return Sample(
        command=name,
        age=depth.oldest_age,
        depth=depth.open,
        arrived=moved["submissions", name, "accepted"],
        completed=completed,
        failed=_total(moved, "failures", name),
        runs=_total(moved, "duration_bucket", name),
        run_seconds=moved["duration_sum", name],
        met=max(0, completed - late),
        missed=late + moved["endings", name, Status.EXPIRED],
    )


def _of_site(moved: Moved) -> Sample:
    quick = [bound for bound in counters.BUCKETS if bound <= ACCEPT_SECONDS]
    met = sum(moved["accept_bucket", "accepted", str(bound)] for bound in quick)
    tried = _total(moved, "accept_bucket", "accepted") + _total(moved, "accept_bucket", "failed")
    return Sample(command=SITE, met=met, missed=tried - met)


def _total(moved: Moved, *prefix: str) -> int:
    return sum(amount for series, amount in moved.items() if series[: len(prefix)] == prefix)
