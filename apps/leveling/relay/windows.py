"""How much of a command may be with the broker and the workers at once.

The rest of the backlog stays in PostgreSQL, where pause, cancel and fairness can still reach it.
"""

import math
from collections.abc import Collection, Iterable, Mapping
from typing import Any, NamedTuple

from leveling.core.declaration import Declaration
from leveling.core.snapshot import ASSUMED_LATENCY, DependencyState, throughput

MESSAGES_PER_PROCESS = 2
"""One running and one waiting, so that no process stands idle."""

USUAL_CALLS, ROUNDS_IN_A_MESSAGE, MOST_JOBS = 100, 32, 2000
"""A message has more than the usual calls only if many of them are made at once."""

QUICK_CALL_SECONDS, MANY_CALLS_A_SECOND = 0.25, 200


WindowKey = tuple[str, str]


class Window(NamedTuple):
    size: int
    messages: int
    items: int


def window_key(command: Declaration[Any]) -> WindowKey:
    """Commands on one queue that call the same dependency share a window."""
    return command.queue_name, command.dependency.name if command.dependency else command.name


def database_window(size: int, processes: int) -> Window:
    messages = max(1, MESSAGES_PER_PROCESS * processes)
    return Window(size, messages, messages * size)


def external_window(command: Declaration[Any], state: DependencyState, share: int) -> Window:
    """About a second of calls in each message, and two seconds of them in all."""
    if not state.reachable or state.held_for:
        return Window(1, 0, 0)
    if command.heartbeat:
        return Window(1, share, state.concurrency)
    latency = state.latency or ASSUMED_LATENCY
    rate = throughput(state)
    at_once = math.ceil(rate * latency)
    each = command.certain_calls_at_once
    calls = max(math.ceil(min(rate, each / latency)), min(at_once, each))
    rounds = ROUNDS_IN_A_MESSAGE * min(state.concurrency, command.calls_per_process)
    jobs = command.call_size
    size = min(calls, max(rounds, USUAL_CALLS), max(1, MOST_JOBS // jobs)) * jobs
    return Window(size, share, (math.ceil(2 * rate) + at_once) * jobs)


def has_brief_messages(command: Declaration[Any], state: DependencyState) -> bool:
    """Whether its calls are so quick and so many that a process is their limit, and soon free."""
    if command.heartbeat or command.single_threaded or state.latency is None:
        return False
    return state.latency <= QUICK_CALL_SECONDS and throughput(state) >= MANY_CALLS_A_SECOND


def bulkhead(
    command: Declaration[Any],
    processes: int,
    neighbours: Iterable[Declaration[Any]],
    messages: Mapping[WindowKey, int],
    waiting: Collection[WindowKey],
    *,
    brief: bool = False,
) -> int:
    """How many of a queue's processes one dependency, or one kind of long work, may hold.

    Each has an equal share, and may borrow what the others do not use. Running work cannot be
    taken back, so one process stays free for those that are idle, and one for work that needs only
    the database. While there is no such work, `brief` messages leave one process for both.
    """
    # The engine's own canary runs for a moment now and then, so nothing is set aside for it.
    ours = [c for c in neighbours if not c.name.startswith("leveling.")]
    kinds = {window_key(c) for c in ours if c.dependency or c.heartbeat}
    plain = {window_key(c) for c in ours if not (c.dependency or c.heartbeat)}
    usable = processes - bool(plain)
    share = max(1, usable // max(1, len(kinds)))
    others = [
        max(messages.get(key, 0), share if key in waiting else 0)
        for key in kinds - {window_key(command)}
    ]
    plain_is_idle = plain and not any(messages.get(key) or key in waiting for key in plain)
    spare = 0 in others and not (brief and plain_is_idle)
    return max(share, usable - sum(others) - spare)
