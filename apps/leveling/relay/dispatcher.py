"""Decide what leaves the outbox next, and mark it dispatched."""

import itertools
import math
import time
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from leveling.broker.messages import Message
from leveling.core import registry
from leveling.core.declaration import Declaration
from leveling.core.snapshot import DependencyState
from leveling.db.sql import atomic
from leveling.dependencies import controls, quotas, tenants
from leveling.dependencies.controls import Controls
from leveling.outbox import transitions
from leveling.processes import presence
from leveling.relay import selection, tenant_windows, windows
from leveling.relay.pace import Pace
from leveling.relay.ramps import Ramps
from leveling.relay.selection import Taken
from leveling.relay.tenant_windows import TenantWindows
from leveling.relay.windows import Window, WindowKey, window_key
from leveling.telemetry import tracing

NOTE_LIMITS_SECONDS = 5


class Usage:
    """How much of each window's work is with the broker and the workers, and which have more."""

    def __init__(self, waiting: Iterable[Declaration[Any]]) -> None:
        self.waiting = set(map(window_key, waiting))
        self.messages: Counter[WindowKey] = Counter()
        self.items: Counter[WindowKey] = Counter()
        for name, messages, items in selection.in_flight():
            if command := registry.commands.get(name):
                self.messages[window_key(command)] += messages
                self.items[window_key(command)] += items


class Dispatcher:
    """Fills each window: commands in turn, and the tenants of each command in turn."""

    def __init__(self) -> None:
        self._next_tenant: dict[str, str] = {}
        self._served_at: dict[str, float] = {}
        self._ramps = Ramps()
        self._pace = Pace()
        # Bad items are often neighbours, so probes take the newest and a random one in turn.
        self._newest_first = itertools.cycle([True, False])
        self._by_tenant: dict[str, TenantWindows] = {}
        self._at_own_limit: dict[str, set[str]] = defaultdict(set)
        self._note_limits_at = 0.0

    def dispatch(self, ready: dict[str, int], decided: Controls) -> list[Message]:
        commands = [registry.commands[name] for name in ready]
        needed = {command.dependency for command in commands if command.dependency}
        states = {each.name: quotas.inspect(decided.limits(each)) for each in needed}
        processes = presence.worker_processes()
        messages: list[Message] = []
        with atomic(seconds=10):
            transitions.lock_dispatch()
            # Read again under the lock, which a pause takes too.
            decided = controls.load()
            commands = [command for command in commands if not decided.stops(command)]
            self._by_tenant = tenant_windows.where_needed(commands, states)
            used = Usage(commands)
            probing: dict[str, list[Declaration[Any]]] = defaultdict(list)
            for command in sorted(
                commands, key=lambda c: (c.priority.rank, self._served_at.get(c.name, 0))
            ):
                name = command.dependency.name if command.dependency else ""
                if name and not states[name].quota_left(command.priority):
                    continue
                if name and (states[name].probes_only or decided.is_paused(name)):
                    # A probe that still waits for a worker must not hold up the other queues.
                    if not used.messages[window_key(command)]:
                        probing[name].append(command)
                else:
                    pool = processes.get(command.queue_name, 0)
                    window = self._window(command, pool, states, used)
                    messages += self._fill(command, window, used, ready[command.name], decided)
            for name, candidates in probing.items():
                if states[name].reachable and not states[name].held_for:
                    messages += self._probe(candidates, untried_only=decided.is_paused(name))
        return messages

    def tidy(self) -> None:
        """What the messages need not wait for. Not under the lock: it may wait for a worker."""
        for each in self._by_tenant.values():
            each.withhold_passed_over()
            if each.at_own_limit and each.command.dependency:
                self._at_own_limit[each.command.dependency.name] |= each.at_own_limit
        if self._at_own_limit and time.monotonic() >= self._note_limits_at:
            self._note_limits_at = time.monotonic() + NOTE_LIMITS_SECONDS
            while self._at_own_limit:
                tenants.note_at_own_limit(*self._at_own_limit.popitem())

    def _probe(self, commands: list[Declaration[Any]], *, untried_only: bool) -> list[Message]:
        """Send the item that has failed least, the most urgent first."""
        newest, offers = next(self._newest_first), []
        for command in commands:
            from_tenant = self._next_tenant.get(command.name, "")
            offer = selection.least_failed(
                command.name, from_tenant, newest=newest, rooms_of=self._by_tenant.get(command.name)
            )
            self._next_tenant[command.name] = offer.next_tenant if offer else ""
            if offer and not (untried_only and offer.failures):
                offers.append((offer.failures, command.priority.rank, command, offer))
        if not offers:
            return []
        *_, command, offer = min(offers, key=lambda each: each[:2])
        return self._messages(
            command, selection.take_these([offer.id], traced=tracing.enabled()), 1
        )

    def _fill(
        self, command: Declaration[Any], window: Window, used: Usage, ready: int, decided: Controls
    ) -> list[Message]:
        shared = window_key(command)
        size = window.size
        maybe_slow = size <= command.size and not (command.batched or command.dependency)
        if maybe_slow and ready < selection.plenty(command):
            # These run one after another, so spread a few of them over the idle workers.
            processes = window.messages // windows.MESSAGES_PER_PROCESS
            idle = min(processes, window.messages - used.messages[shared])
            size = min(size, math.ceil(ready / max(1, idle)))
        allowance = self._ramps.allowance(command, decided)
        messages: list[Message] = []
        while used.messages[shared] < window.messages:
            if (room := int(min(size, window.items - used.items[shared], allowance))) < 1:
                break
            if not (taken := self._take(command, room)):
                break
            items = sum(message.size for message in taken)
            messages += taken
            used.messages[shared] += len(taken)
            used.items[shared] += items
            allowance -= items
            self._ramps.count(command, items)
            self._pace.count(command.name, items)
        return messages

    def _take(self, command: Declaration[Any], room: int) -> list[Message]:
        from_tenant = self._next_tenant.get(command.name, "")
        taken = selection.take(
            command.name,
            room,
            from_tenant,
            traced=tracing.enabled(),
            rooms_of=self._by_tenant.get(command.name),
        )
        self._next_tenant[command.name] = taken.next_tenant
        return self._messages(command, taken, room)

    def _messages(self, command: Declaration[Any], taken: Taken, room: int) -> list[Message]:
        if taken.sizes:
            self._served_at[command.name] = time.monotonic()
        return [
            Message(command, epoch, size, room, taken.trace_contexts[epoch])
            for epoch, size in taken.sizes.items()
        ]

    def _window(
        self,
        command: Declaration[Any],
        processes: int,
        states: dict[str, DependencyState],
        used: Usage,
    ) -> Window:
        if not (command.dependency or command.heartbeat):
            size = 0 if command.batched else self._pace.size(command.name, processes)
            return windows.database_window(max(size, command.size), processes)
        neighbours = [c for c in registry.commands.values() if c.queue_name == command.queue_name]
        bulkhead = partial(
            windows.bulkhead, command, processes, neighbours, used.messages, used.waiting
        )
        if command.dependency is None:
            return Window(1, share := bulkhead(), share)
        state = states[command.dependency.name]
        share = bulkhead(brief=windows.has_brief_messages(command, state))
        window = windows.external_window(command, state, share)
        # The calls under way have been counted toward the quota already.
        by_quota = (state.quota_left(command.priority) + state.in_flight) * command.call_size
        return window._replace(items=int(min(window.items, by_quota)))
