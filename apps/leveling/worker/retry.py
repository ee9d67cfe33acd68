"""The retry rules: what becomes of work that did not complete."""

import math
import random
from dataclasses import replace
from datetime import datetime, timedelta
from typing import Any

from leveling.core.causes import Cause, describe
from leveling.core.decision import Decision, FailureKind
from leveling.core.declaration import Declaration
from leveling.core.entry import Entry
from leveling.core.outcomes import Outcome, Reject, Retry, Skip, Throttled, Unavailable
from leveling.core.states import Stage

FIRST_BACKOFF = timedelta(seconds=2)
LONGEST_BACKOFF = timedelta(hours=1)
LONGEST_OUTAGE_BACKOFF = timedelta(seconds=15)
MOST_QUESTIONS = 10
MOST_LONE_FAILURES = 5
LONGEST_FREE_WAIT = timedelta(days=7)


def backoff(failures: int, longest: timedelta = LONGEST_BACKOFF) -> timedelta:
    return min(FIRST_BACKOFF * 2 ** min(failures, 20), longest) * random.uniform(0.5, 1)


def decide(
    command: Declaration[Any],
    entry: Entry,
    error: BaseException,
    *,
    called: bool = False,
    now: datetime | None = None,
) -> Decision:
    """Classify an error. Either it came from a call to a dependency, or `now` is given."""
    cause = describe(error, entry.payload)
    match error:
        case Throttled() if called:
            return Decision(entry, Stage.SCHEDULED, error.after, FailureKind.THROTTLED, cause)
        case Throttled() if now and now - entry.due_at > LONGEST_FREE_WAIT:
            return spend_attempt(command, entry, cause, max(error.after, backoff(entry.attempts)))
        case Throttled():
            return Decision(entry, Stage.SCHEDULED, error.after)
        case Unavailable():
            return retry_for_free(entry, cause)
        case Reject() | Skip() if entry.in_doubt:
            # A refused look-up says nothing about the call that it was looking for.
            return park(entry, cause)
        case Reject():
            return reject(entry, cause)
        case Retry() if entry.in_doubt:
            return _ask_again(entry, cause, error.after)
        case Retry():
            return spend_attempt(command, entry, cause, error.after)
        case _ if entry.in_doubt:
            return _ask_again(entry, cause)
        case _ if called and command.guarded:
            return _doubt(command, entry._replace(attempts=entry.attempts + 1), cause)
        case _:
            return spend_attempt(command, entry, cause)


def decide_together(
    command: Declaration[Any], entries: list[Entry], error: BaseException
) -> list[Decision]:
    """One call for several items raised. Any one of them may be at fault, so none pays for it.

    They return at the same time, in batches of half the size, until the one at fault is alone.
    """
    cause = describe(error, "".join(entry.payload for entry in entries))
    halved = not (entries[0].in_doubt or (isinstance(error, Outcome) and error.confirmed))
    if halved:
        limit = math.ceil(len(entries) / 2)
        entries = [entry._replace(batch_limit=limit, successes_seen=None) for entry in entries]
    decisions = [_decide_as_one_of_many(command, entry, error, cause) for entry in entries]
    return [replace(each, delay=decisions[0].delay) for each in decisions]


def _decide_as_one_of_many(
    command: Declaration[Any], entry: Entry, error: BaseException, cause: Cause
) -> Decision:
    if entry.in_doubt or isinstance(error, Throttled | Unavailable):
        return replace(decide(command, entry, error, called=True), cause=cause)
    if isinstance(error, Reject | Skip):
        return Decision(entry, Stage.READY)
    if isinstance(error, Retry) and error.after is not None:
        return replace(retry_for_free(entry, cause), delay=error.after)
    if isinstance(error, Retry) or command.repeatable:
        return retry_for_free(entry, cause)
    return _doubt(command, entry, cause)


def spend_attempt(
    command: Declaration[Any], entry: Entry, cause: Cause, after: timedelta | None = None
) -> Decision:
    """An item that failed in a batch's transaction runs alone from now on."""
    alone = entry.isolated or (command.batched and command.transactional)
    spent = entry._replace(attempts=entry.attempts + 1, isolated=alone)
    if spent.attempts >= command.attempts:
        return Decision(spent, Stage.DEAD, kind=FailureKind.FAILED, cause=cause)
    delay = backoff(entry.attempts) if after is None else after
    return Decision(spent, Stage.SCHEDULED, delay, FailureKind.FAILED, cause)


def retry_for_free(entry: Entry, cause: Cause) -> Decision:
    """Try again at no cost: the fault was not this item's."""
    delay = backoff(entry.failures, LONGEST_OUTAGE_BACKOFF)
    return Decision(entry, Stage.SCHEDULED, delay, FailureKind.UNAVAILABLE, cause)


def limit_free_failures(
    command: Declaration[Any], decision: Decision, successes: int | None
) -> Decision:
    """An item that keeps failing while its neighbours succeed is at fault, whatever it raises.

    `successes` is their running count, if that is known.
    """
    before = decision.entry.successes_seen
    passed = before is not None and successes is not None and successes > before
    entry = decision.entry._replace(
        lone_failures=decision.entry.lone_failures + passed, successes_seen=successes
    )
    if not passed or entry.lone_failures <= MOST_LONE_FAILURES:
        return replace(decision, entry=entry)
    if entry.in_doubt:
        return _ask_again(entry, decision.cause, decision.delay)
    return spend_attempt(
        command, entry, decision.cause, max(decision.delay, backoff(entry.attempts))
    )


def postpone_for_tenant(command: Declaration[Any], decision: Decision) -> Decision:
    """A wait that one tenant's server causes says nothing about the site, so it pages nobody."""
    theirs = command.dependency and command.dependency.per_tenant and not decision.cause.unexpected
    asked = decision.kind in (FailureKind.FAILED, FailureKind.THROTTLED)
    # Delayed work would lose its place in its ordering key.
    waits = decision.stage == Stage.SCHEDULED and not decision.entry.ordering_key
    return replace(decision, postponed=True) if theirs and asked and waits else decision


def reject(entry: Entry, cause: Cause) -> Decision:
    refused = entry._replace(attempts=entry.attempts + 1)
    return Decision(refused, Stage.DEAD, kind=FailureKind.REJECTED, cause=cause)


def isolate(entry: Entry) -> Decision:
    """Run it again by itself, at no cost, so that only the item at fault uses an attempt."""
    return Decision(entry._replace(isolated=True), Stage.READY)


def after_crash(command: Declaration[Any], entry: Entry, cause: Cause, *, outage: bool) -> Decision:
    """A lease ran out. Only an item that was running alone is at fault."""
    at_fault = entry.isolated and not outage
    if entry.in_doubt and not command.repeatable:
        if entry.asked >= MOST_QUESTIONS:
            return park(entry, cause)
        alone = entry._replace(isolated=True, attempts=entry.attempts + at_fault)
        return _doubt(command, alone, cause)
    if at_fault:
        return spend_attempt(command, entry, cause)
    # A message may hold thousands of calls that had not begun, or of coroutines. Few crashes are
    # an item's doing, so these run alone only if something has gone wrong for them before.
    spared = not entry.failures and (command.guarded or command.awaited)
    again = Decision(entry, Stage.READY) if spared else isolate(entry)
    return replace(again, kind=FailureKind.INTERRUPTED, cause=cause)


def found_absent(command: Declaration[Any], entry: Entry) -> Decision:
    cleared = entry._replace(in_doubt=False, asked=0)
    stage = Stage.DEAD if entry.attempts >= command.attempts else Stage.SCHEDULED
    delay = backoff(entry.attempts - 1) if entry.attempts else timedelta()
    return Decision(
        cleared, stage, delay, FailureKind.ABSENT, Cause("the call did not take effect")
    )


def park(entry: Entry, cause: Cause) -> Decision:
    return Decision(
        entry._replace(in_doubt=True), Stage.UNKNOWN, kind=FailureKind.IN_DOUBT, cause=cause
    )


def _doubt(command: Declaration[Any], entry: Entry, cause: Cause) -> Decision:
    if not command.hooks.reconcile:
        return park(entry, cause)
    return Decision(
        entry._replace(in_doubt=True), Stage.SCHEDULED, backoff(0), FailureKind.IN_DOUBT, cause
    )


def _ask_again(entry: Entry, cause: Cause, after: timedelta | None = None) -> Decision:
    asked = entry._replace(asked=entry.asked + 1)
    if asked.asked >= MOST_QUESTIONS:
        return park(asked, cause)
    delay = backoff(entry.asked) if after is None else after
    return Decision(asked, Stage.SCHEDULED, delay, FailureKind.IN_DOUBT, cause)
