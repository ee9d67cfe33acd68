"""External effects: prepare, take permits, record "calling", call, and store how each ended.

Each of these steps is one round trip for all the calls that have reached it. A call is stored
before another starts in its place, so a crash leaves in doubt only the calls that were in flight.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from itertools import islice, takewhile
from typing import Any

from leveling.core.declaration import STARTING_TIME
from leveling.core.dependency import THREADS_PER_PROCESS
from leveling.core.job import Job
from leveling.dependencies.permits import RENEW_SECONDS, Permits
from leveling.processes.cores import pool_cores
from leveling.telemetry import counters, task_report
from leveling.worker import call_records, claims
from leveling.worker.batch import Batch
from leveling.worker.call import Call
from leveling.worker.call_results import complete_applied, settle
from leveling.worker.detached import detached
from leveling.worker.preparation import Preparation
from leveling.worker.runners import Runner, runner_for

PREPARING_SECONDS = 0.02
"""The longest that calls which have ended wait for the preparation of the next."""

GATHERING_SECONDS = 0.0001
"""When a call ends, others get this long to end too, for each that is under way."""

LONGEST_GATHERING, LONGEST_FOR_PERMITS = 0.01, 0.002
"""The second is for repeatable calls, which gather only to return their permits."""

STARTED_TOGETHER = 128
"""A place stands empty until its whole group has permits, so the groups are small."""

BRIEF_SECONDS = 0.01
"""Calls this quick take little longer than their preparation."""

STORING_SECONDS = 0.05
"""Repeatable calls that succeed are stored this often, after the next have started."""

SLOW_SECONDS = 0.2
"""Calls that still run this long after a message's last start no longer hold their process."""


class Stuck(Exception):
    """A call outlasted its limit. Only ending the process makes sure that it goes no further."""


class Calls:
    def __init__(
        self, batch: Batch, permits: Permits, on_first_success: Callable[[], object] | None = None
    ) -> None:
        self.batch = batch
        self.command = batch.command
        self.permits = permits
        self.width = min(self.command.calls_per_process, permits.dependency.concurrency)
        self.under_way: set[Call] = set()
        self.awake = threading.Event()
        self._ended: deque[Call] = deque()
        self._unstored: list[Call] = []
        self._wake_after = 1
        self._brief = self._has_had_turn = False
        self._core = ExitStack()
        self._on_first_success = on_first_success
        self._renewing = ExitStack()
        self._last_start = self._stored_at = time.monotonic()
        self._renew_at = self._last_start + RENEW_SECONDS
        self._runners: set[Runner] = set()

    def run(self, jobs: list[Job[Any]]) -> None:
        self._next = Preparation(self.batch, complete_applied(self.batch, jobs))
        self.permits.expect(self.batch.entries.values())
        with ExitStack() as renewing:
            renewing.enter_context(
                self.permits.renewing(lambda: [call.token for call in self.under_way.copy()])
            )
            with self._core:
                self._start_all()
            while self.under_way:
                if self._should_detach():
                    return self._detach(renewing)
                if self.stuck:
                    raise Stuck(self.command.name)
                self._wait(SLOW_SECONDS / 4)
                self.attend()
        return None

    @property
    def stuck(self) -> bool:
        calls = self.under_way.copy()
        return bool(calls) and all(call.overdue and not call.cancellable for call in calls)

    def attend(self) -> None:
        """Store the calls that have ended, and keep the others' leases."""
        self._release_ended()
        self._store()
        self._keep_alive()

    def close(self) -> None:
        self._renewing.close()

    def _start_all(self) -> None:
        self._prepare_next()
        while self._next.ready or self._next.unprepared:
            pause = self._start_permitted()
            if time.monotonic() - self._stored_at > STORING_SECONDS:
                self._store()
            if not self.batch.starting_time_left or self.stuck:
                break
            self._use_time(pause)
        self._store()
        self.batch.hand_back(self._next.give_up())

    def _use_time(self, pause: float) -> None:
        """Until more calls may start: prepare those, and put away the ones that end."""
        taking_turns = self._brief and self.command.hooks.prepare
        if taking_turns and self.under_way:
            if not self._has_had_turn and self._next.unprepared:
                self._has_had_turn = True
                self._core.enter_context(pool_cores.own_share())
            # Preparing meanwhile would slow them, and keep their permits from other processes.
            self._brief = self._wait_for(len(self.under_way), BRIEF_SECONDS)
            self._tend()
            self._prepare_next()
            return
        ahead = 2 * self.width if taking_turns and pause < BRIEF_SECONDS else 0
        if self._next.unprepared and len(self._next.ready) < ahead:
            # Another process has the permits for a moment.
            self._next.advance(ahead, pause or PREPARING_SECONDS)
        elif self._prepare_next() and self._next.ready and pause:
            self._wait(min(pause, STORING_SECONDS if self._unstored else RENEW_SECONDS))
        self._tend()

    def _tend(self) -> None:
        ended = self._release_ended()
        if self.command.guarded or any(item.error for call in ended for item in call.items):
            self._store()
        self._keep_alive()

    def _prepare_next(self) -> bool:
        """Returns whether enough are ready."""
        # Tenants at their limit are passed over, so the jobs behind them are needed too.
        passed_over = len(self._next.ready) if self.permits.dependency.per_tenant else 0
        return self._next.advance(passed_over + self.width, PREPARING_SECONDS)

    def _start_permitted(self) -> float:
        """Returns how long to wait for a call to end before trying to start more."""
        if not (ready := self._next.ready):
            return 0
        first = next(iter(ready.values()))
        runner = runner_for(first)
        if (most := min(min(runner.size, self.width) - len(self.under_way), runner.free)) < 1:
            return RENEW_SECONDS if self.under_way else LONGEST_GATHERING
        room, most = most, min(most, STARTED_TOGETHER)
        start_by = time.monotonic() + STARTING_TIME.total_seconds()
        awaited = first.awaited
        alike = takewhile(lambda call: call.awaited == awaited, ready.values())
        granted, pause, refused = self.permits.grant(
            ((call.token, call.items[0].entry) for call in alike), most, may_probe=self._is_probe()
        )
        self.batch.hand_back([item.job for token in refused for item in ready.pop(token).items])
        calls = call_records.mark(self.batch, self.permits, [ready.pop(each) for each in granted])
        self._launch(calls, runner, start_by)
        if pause is None:
            self.batch.hand_back(self._next.give_up())
            return 0
        if len(granted) < most and ready:
            return pause
        return RENEW_SECONDS if len(calls) == room else 0

    def _is_probe(self) -> bool:
        """The relay sends a probe alone. If it is in doubt, the rest of its request joins it."""
        first, *others = islice(self.batch.entries.values(), self.command.size + 1)
        request = first.request_id
        return not others or bool(
            request and all(each.in_doubt and each.request_id == request for each in others)
        )

    def _launch(self, calls: list[Call], runner: Runner, start_by: float) -> None:
        if calls:
            for call in calls:
                call.begin(start_by)
            self.under_way.update(calls)
            self._runners.add(runner)
            self._last_start = time.monotonic()
            runner.start(calls, self._note_end)

    def _note_end(self, call: Call) -> None:
        """Runs in the call's own thread."""
        self._ended.append(call)
        if len(self._ended) >= self._wake_after:
            self.awake.set()

    def _wait(self, seconds: float) -> None:
        if self._wait_for(1, seconds):
            longest = LONGEST_GATHERING if self.command.guarded else LONGEST_FOR_PERMITS
            gathering = min(GATHERING_SECONDS * len(self.under_way), longest)
            self._wait_for(min(len(self.under_way), STARTED_TOGETHER), gathering)

    def _wait_for(self, calls: int, seconds: float) -> bool:
        self._wake_after = calls
        self.awake.clear()
        return len(self._ended) >= calls or self.awake.wait(seconds)

    def _release_ended(self) -> list[Call]:
        if not (calls := [self._ended.popleft() for _ in range(len(self._ended))]):
            return []
        self.under_way.difference_update(calls)
        health = self.permits.release_all([(c.token, each) for c in calls for each in c.reports()])
        for call in calls:
            call.health = health[call.token]
        self._unstored += calls
        self._brief = all(call.seconds < BRIEF_SECONDS for call in calls)
        return calls

    def _store(self) -> None:
        calls, self._unstored = self._unstored, []
        if not calls:
            return
        self._stored_at = time.monotonic()
        made = [call for call in calls if call.started_at is not None]
        counters.observe("duration", self.command.name, seconds=[call.seconds for call in made])
        settle(self.batch, calls)
        outcomes = (item.error for call in made if not call.reconciling for item in call.items)
        if self._on_first_success and None in outcomes:
            self._on_first_success()
            self._on_first_success = None

    def _keep_alive(self) -> None:
        if time.monotonic() < self._renew_at:
            return
        self._renew_at = time.monotonic() + RENEW_SECONDS
        self.permits.note_running([call.token for call in self.under_way])
        for call in self.under_way:
            if call.overdue:
                call.time_out()
        call_records.renew_leases(self.batch, self.under_way)

    def _should_detach(self) -> bool:
        if not detached.enabled:
            return False
        if self.stuck:
            # The process must end, but not before the calls of earlier messages have.
            return bool(detached)
        slow = time.monotonic() - self._last_start > SLOW_SECONDS or all(
            self.permits.is_known_slow(call.token) for call in self.under_way
        )
        # Under a backlog, the next message is fetched while the last of these calls wait.
        crowded = len(self.under_way) > THREADS_PER_PROCESS
        if not (slow or crowded) or detached.ending:
            return False
        # An isolated item is blamed for any crash, so it must have its process to itself.
        alone = any(item.entry.isolated for call in self.under_way for item in call.items)
        room_for_others = all(2 * runner.free >= runner.size for runner in self._runners)
        return room_for_others and not (alone or self.command.heartbeat)

    def _detach(self, renewing: ExitStack) -> None:
        ids = [item.job.id for call in self.under_way for item in call.items]
        self.batch.retry_on_outage(partial(claims.detach, self.batch.epoch, ids))
        task_report.note(ids, task_report.RUNNING)
        self._renewing, self._wake_after, self.awake = renewing.pop_all(), 1, detached.awake
        detached.adopt(self)
