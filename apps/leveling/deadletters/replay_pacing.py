"""Release the letters of running replays, each at its own pace."""

import math
from datetime import datetime, timedelta

from django.db.models import QuerySet

from leveling.core import registry
from leveling.core.snapshot import throughput
from leveling.db import audit, clock
from leveling.db.sql import atomic
from leveling.deadletters import replay_progress
from leveling.dependencies import controls, permits
from leveling.models import DeadLetter, Replay
from leveling.outbox import transitions

CATCH_UP = timedelta(seconds=0.15)
IN_LINE_SECONDS = 0.25
"""For quick work, more than a batch may be queued: as much as it completes in this time."""

WAITING = DeadLetter.State.WAITING


def running() -> QuerySet[Replay]:
    return Replay.objects.filter(state=Replay.State.RUNNING)


def advance() -> list[int]:
    """Release what has fallen due. Returns how many letters, for each replay that is running."""
    if not replay_progress.any_running():
        return []
    with atomic():
        # Another relay may be serving them all just now.
        return [_advance(each) for each in running().select_for_update(skip_locked=True)] or [0]


def finish(replay: Replay, state: Replay.State) -> None:
    replay.letters.filter(state=WAITING).update(replay=None)
    replay.state, replay.finished_at = state, clock.read()
    replay.save()


def _advance(replay: Replay) -> int:
    replay.failed, in_line, upcoming = replay_progress.progress(replay.pk)
    if upcoming is None and not in_line:
        finish(replay, Replay.State.FINISHED)
        return 0
    if upcoming and replay.failed >= replay.max_failures:
        audit.record("stop replay", replay, by=audit.ENGINE, reason="the work is failing again")
        finish(replay, Replay.State.STOPPED)
        return 0

    now, released = clock.read(), 0
    replay.next_at = max(replay.next_at, now - CATCH_UP)
    due = math.floor((now - replay.next_at).total_seconds() * replay.rate) + 1
    if upcoming and (count := min(due, _room(upcoming, replay, in_line, now))) > 0:
        released = _release(replay, count)
        replay.released += released
        replay.next_at += timedelta(seconds=released / replay.rate)
    replay.save(update_fields=["failed", "released", "next_at"])
    return released


def _room(name: str, replay: Replay, in_line: int, now: datetime) -> int:
    """Replayed work joins the back of the line a little at a time, so live work never starves."""
    # Start small, in case the cause was not fixed after all.
    trusted = replay.max_failures + replay.released // 2
    command = registry.commands.get(name)
    if command and command.dependency:
        state = permits.inspect(controls.load().limits(command.dependency))
        batch = max(state.concurrency, math.ceil(min(throughput(state), 100)))
        return min(batch, trusted) - in_line
    pace = replay.released / max(IN_LINE_SECONDS, (now - replay.started_at).total_seconds())
    most = min(max(command.size if command else 1, int(pace * IN_LINE_SECONDS)), trusted)
    # If one letter were released for each that ended, every message would hold only one.
    return most - in_line if in_line <= most // 2 else 0


def _release(replay: Replay, count: int) -> int:
    letters = replay_progress.next_letters(replay.pk, count)
    transitions.replay(letters.values(), replay.pk)
    return replay_progress.mark_replayed(letters)
