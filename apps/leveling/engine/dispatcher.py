"""Decide what leaves the outbox next, and mark it dispatched."""

import math
import time
from collections import Counter
from typing import Any

from leveling.broker.messages import Message
from leveling.domain import registry, windows
from leveling.domain.declaration import Declaration
from leveling.domain.snapshot import DependencyState
from leveling.domain.windows import Window, compartment
from leveling.engine import controls
from leveling.engine.controls import Controls
from leveling.engine.ramps import Ramps
from leveling.limits import permits
from leveling.store import dispatch, presence
from leveling.store.sql import atomic
from leveling.telemetry import tracing


class Usage:
    """What each compartment has with the broker and the workers."""

    def __init__(self) -> None:
        self.messages: Counter[tuple[str, str]] = Counter()
        self.items: Counter[tuple[str, str]] = Counter()
        for name, messages, items in dispatch.in_flight():
            if command := registry.commands.get(name):
                self.messages[compartment(command)] += messages
                self.items[compartment(command)] += items


class Dispatcher:
    """Fills each window: commands in turn, and the tenants of each command in turn."""

    def __init__(self) -> None:
        self._next_tenant: dict[str, str] = {}
        self._served_at: dict[str, float] = {}
        self._ramps = Ramps()

    def dispatch(self, ready: dict[str, int], decided: Controls) -> list[Message]:
        commands = [registry.commands[name] for name in ready]
        needed = {command.dependency for command in commands if command.dependency}
        states = {each.name: permits.inspect(decided.limits(each)) for each in needed}
        processes = presence.worker_processes()
        messages: list[Message] = []
        with atomic(seconds=10):
            dispatch.lock()
            # Read again under the lock, which a pause takes too.
            decided = controls.load()
            used = Usage()
            for command in sorted(commands, key=lambda c: self._served_at.get(c.name, 0)):
                if not decided.pauses(command):
                    window = _window(command, processes.get(command.priority, 0), states)
                    messages += self._fill(command, window, used, ready[command.name], decided)
        return messages

    def _fill(
        self, command: Declaration[Any], window: Window, used: Usage, ready: int, decided: Controls
    ) -> list[Message]:
        shared = compartment(command)
        size = window.size
        if not (command.batched or command.dependency):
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
        return messages

    def _take(self, command: Declaration[Any], room: int) -> list[Message]:
        from_tenant = self._next_tenant.get(command.name, "")
        taken = dispatch.take(command.name, room, from_tenant, traced=tracing.enabled())
        self._next_tenant[command.name] = taken.next_tenant
        if taken.sizes:
            self._served_at[command.name] = time.monotonic()
        return [
            Message(command, epoch, size, room, taken.traceparents[epoch])
            for epoch, size in taken.sizes.items()
        ]


def _window(
    command: Declaration[Any], processes: int, states: dict[str, DependencyState]
) -> Window:
    if command.dependency is None:
        return windows.database_window(command, processes)
    neighbours = [c for c in registry.commands.values() if c.priority == command.priority]
    share = windows.bulkhead(processes, neighbours)
    return windows.external_window(command, states[command.dependency.name], share)
