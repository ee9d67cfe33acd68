"""Run commands in a test: through the real executor, with no broker, Redis or waiting."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import timedelta
from typing import Any
from uuid import UUID, uuid4

from django.db import transaction
from django.db.models import F

from leveling.core import callables, registry
from leveling.core.declaration import Declaration
from leveling.core.job import Job, Request
from leveling.core.outcomes import ABSENT
from leveling.db import clock
from leveling.deadletters import replay_pacing
from leveling.dependencies import controls
from leveling.dependencies.permits import Unlimited
from leveling.models import Schedule
from leveling.outbox import cancel, debounce, delays
from leveling.recovery import recover
from leveling.relay import selection, tenant_windows, withheld
from leveling.schedules import definitions, firing
from leveling.worker.execution import execute
from leveling.worker.failures import unexpected_error
from leveling.worker.runners import close_threads, event_loop
from leveling.worker.transactions import run_in_transaction

__all__ = ["Clock", "drain", "travel"]

MOST_MESSAGES = 100_000


def drain(*, twice: bool = False, raise_errors: bool = False, schedules: bool = True) -> int:
    """Run all work that is due, and return how many jobs were taken.

    With `twice`, each message is delivered again, and each handler runs again as it would after
    a crash: a database effect is rolled back first, an external call goes to the reconciler, and
    repeatable work simply runs twice. An effect that a test sees twice would do so in production.

    With `raise_errors`, an unexpected error of a handler or a hook is raised from here.

    Schedules fire too, unless `schedules` is false. Those in the code count from the real time.
    """
    taken = 0
    errors: list[BaseException] = []

    def note(error: BaseException, **_: Any) -> None:
        errors.append(error)

    if schedules and clock.shift and registry.schedules:
        definitions.follow_code(new_since=clock.read() - clock.shift)
    unexpected_error.connect(note)
    try:
        for _ in range(MOST_MESSAGES):
            if schedules:
                _fire_schedules()
            if not (messages := _dispatch()):
                return taken
            for command, epoch in messages:
                with _crashing_once(command) if twice else nullcontext():
                    taken += execute(command.name, epoch, Unlimited)
                if twice:
                    execute(command.name, epoch, Unlimited)
            if raise_errors and errors:
                raise errors[0]
    finally:
        unexpected_error.disconnect(note)
        close_threads()
    raise RuntimeError("The work never runs out: does a handler keep submitting or throttling?")


class Clock:
    def advance(self, span: timedelta) -> None:
        """Jump. For a schedule, this is like a time in which no monitor ran."""
        clock.shift += span

    def run_for(self, span: timedelta, **options: bool) -> int:
        """Let time pass, and `drain` with these options at each moment at which work falls due."""
        end, taken = clock.shift + span, drain(**options)
        if registry.schedules:
            definitions.follow_code(new_since=clock.read() - clock.shift)
        while clock.shift < end:
            wait = delays.seconds_until_due()
            if options.get("schedules", True):
                wait = min(wait, firing.seconds_until_due())
            left = (end - clock.shift).total_seconds()
            self.advance(timedelta(seconds=min(max(wait, 0.001), left)))
            taken += drain(**options)
        return taken


@contextmanager
def travel() -> Iterator[Clock]:
    """Move the clock that delays, schedules, retries, leases, expiry and `job.now` go by."""
    before = clock.shift
    try:
        yield Clock()
    finally:
        clock.shift = before


def _fire_schedules() -> None:
    # A schedule that waits for its last run would not be looked at again until time has passed.
    Schedule.objects.filter(check_at__gt=F("next_at")).update(check_at=F("next_at"))
    while firing.fire_due():
        pass


def _dispatch() -> list[tuple[Declaration[Any], UUID]]:
    recover.recover_leases()
    cancel.expire()
    while delays.release()[0]:
        pass
    debounce.replace_failed()
    replay_pacing.advance()
    withheld.release_due()
    decided = controls.load()
    ready = selection.count_ready(dict.fromkeys(registry.commands, 1))
    return [
        (command, epoch)
        for command in map(registry.commands.__getitem__, ready)
        if not decided.pauses(command)
        for epoch in _take(command)
    ]


def _take(command: Declaration[Any]) -> Iterable[UUID]:
    paused = tenant_windows.where_needed([command], {}).get(command.name)
    taken = selection.take(command.name, command.message_size, rooms_of=paused)
    if paused:
        paused.withhold_passed_over()
    return taken.sizes


@contextmanager
def _crashing_once(command: Declaration[Any]) -> Iterator[None]:
    def after_rollback(jobs: Any) -> Any:
        with transaction.atomic():
            run_in_transaction(command.handler, jobs)
            transaction.set_rollback(True)
        return command.handler(jobs)

    def after_lost_reply(argument: Any) -> Any:
        result = _call(command.handler, argument)
        if command.repeatable:
            return _call(command.handler, argument)
        if command.hooks.reconcile is None:
            return result
        if command.batched:
            return _reconcile_batch(command, command.hooks.reconcile, argument, result)
        answer = _call(command.hooks.reconcile, asked := _as_called(argument))
        if answer is ABSENT:
            return _call(command.handler, asked)
        return result if answer is None else answer

    handler = after_rollback if command.transactional else after_lost_reply
    registry.commands[command.name] = replace(command, handler=handler)
    try:
        yield
    finally:
        registry.commands[command.name] = command


def _reconcile_batch(
    command: Declaration[Any], reconcile: Callable[[Any], Any], jobs: list[Job[Any]], first: Any
) -> Any:
    def for_each(returned: Any) -> list[Any]:
        return [returned] * len(jobs) if returned is None or returned is ABSENT else list(returned)

    outcomes, asked = for_each(first), list(map(_as_called, jobs))
    for place, answer in enumerate(for_each(_call(reconcile, asked))):
        if isinstance(outcomes[place], BaseException):
            continue
        if answer is ABSENT:
            alone = replace(asked[place], request=Request(uuid4(), 0, 1))
            outcomes[place] = for_each(_call(command.handler, [alone]))[0]
        elif answer is not None:
            outcomes[place] = answer
    return outcomes


def _as_called(job: Job[Any]) -> Job[Any]:
    return replace(job, first_called_at=job.first_called_at or job.now)


def _call(function: Callable[[Any], Any], argument: Any) -> Any:
    if inspect.iscoroutinefunction(function):
        return event_loop().wait_for(callables.awaited, function, argument)
    return callables.run_or_await(function, argument)
