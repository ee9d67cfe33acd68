"""Move work from the outbox to RabbitMQ: mark it dispatched, commit, then publish."""

import math
import time
from collections import Counter
from datetime import datetime
from typing import Any

from leveling import clock
from leveling.broker.channel import Broker
from leveling.broker.messages import Message
from leveling.domain import registry, windows
from leveling.domain.declaration import Declaration
from leveling.domain.snapshot import DependencyState
from leveling.domain.windows import Window, compartment
from leveling.engine import controls, replay
from leveling.engine.controls import Controls
from leveling.limits import doorbell, permits
from leveling.store import dispatch, presence
from leveling.store.sql import atomic
from leveling.telemetry import spans, tracing

IDLE_SECONDS = 0.5
BUSY_SECONDS = 0.1
GATHER_SECONDS = 0.05
IN_VAIN_SECONDS = 0.02


class Relay:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.messages: list[Message] = []
        self.busy = False
        self._rung = False
        self._next_tenant: dict[str, str] = {}
        self._served_at: dict[str, float] = {}
        self._sent_since_resume: Counter[tuple[str, datetime]] = Counter()

    def step(self) -> None:
        dispatch.release_due()
        replaying = replay.advance()
        enough = {name: 1 if c.batched else 10 * c.size for name, c in registry.commands.items()}
        ready = dispatch.count_ready(enough)
        decided = controls.load() if ready else Controls({})
        ready = {
            name: n for name, n in ready.items() if not decided.pauses(registry.commands[name])
        }
        self.busy = bool(ready) or replaying
        self.messages = []
        if ready:
            self.broker.connect()
            self.messages = self._dispatch(ready, decided)
            self._publish(self.messages)

    def rest(self) -> None:
        """The first item leaves at once. A stream of them gathers into batches."""
        if self.messages and all(m.size < m.room and not m.command.ordering for m in self.messages):
            time.sleep(GATHER_SECONDS)
        elif self._rung and not self.messages:
            # During a spike it rings without cease, while the windows are full or paused.
            time.sleep(IN_VAIN_SECONDS)
        self._rung = doorbell.wait(BUSY_SECONDS if self.busy else IDLE_SECONDS)

    def _dispatch(self, ready: dict[str, int], decided: Controls) -> list[Message]:
        commands = [registry.commands[name] for name in ready]
        needed = {command.dependency for command in commands if command.dependency}
        states = {each.name: permits.inspect(decided.limits(each)) for each in needed}
        processes = presence.worker_processes()
        messages: list[Message] = []
        with atomic(seconds=10):
            dispatch.lock()
            # Read again under the lock, which a pause takes too.
            decided = controls.load()
            used = _Usage()
            for command in sorted(commands, key=lambda c: self._served_at.get(c.name, 0)):
                if not decided.pauses(command):
                    window = _window(command, processes.get(command.priority, 0), states)
                    messages += self._fill(command, window, used, ready[command.name], decided)
        return messages

    def _fill(
        self,
        command: Declaration[Any],
        window: Window,
        used: "_Usage",
        ready: int,
        decided: Controls,
    ) -> list[Message]:
        shared = compartment(command)
        size = window.size
        if not (command.batched or command.dependency):
            # These run one after another, so spread a few of them over the idle workers.
            size = min(size, math.ceil(ready / max(1, window.messages - used.messages[shared])))
        ramp_from = decided.ramp_from(command)
        allowance = self._ramp_allowance(command, ramp_from)
        messages: list[Message] = []
        while used.messages[shared] < window.messages:
            if (room := int(min(size, window.items - used.items[shared], allowance))) < 1:
                break
            from_tenant = self._next_tenant.get(command.name, "")
            taken = dispatch.take(command.name, room, from_tenant, traced=tracing.enabled())
            self._next_tenant[command.name] = taken.next_tenant
            if not taken.sizes:
                break
            messages += [
                Message(command, epoch, count, room, taken.traceparents)
                for epoch, count in taken.sizes.items()
            ]
            used.messages[shared] += len(taken.sizes)
            used.items[shared] += taken.sizes.total()
            allowance -= taken.sizes.total()
            self._served_at[command.name] = time.monotonic()
            if ramp_from:
                self._sent_since_resume[command.name, ramp_from] += taken.sizes.total()
        return messages

    def _ramp_allowance(self, command: Declaration[Any], ramp_from: datetime | None) -> float:
        if ramp_from is None:
            return math.inf
        allowed = windows.ramp_allowance((clock.read() - ramp_from).total_seconds())
        return allowed - self._sent_since_resume[command.name, ramp_from]

    def _publish(self, messages: list[Message]) -> None:
        unsent = {message.epoch for message in messages}
        try:
            with spans.sending(messages):
                unsent -= self.broker.publish(messages)
        finally:
            # A message that got through after all is void by now, and its worker drops it.
            if unsent:
                dispatch.recall(unsent)
        if unsent:
            raise ConnectionError("RabbitMQ refused a message, or had no queue for it")


class _Usage:
    """What each compartment has with the broker and the workers."""

    def __init__(self) -> None:
        self.messages: Counter[tuple[str, str]] = Counter()
        self.items: Counter[tuple[str, str]] = Counter()
        for name, messages, items in dispatch.in_flight():
            if command := registry.commands.get(name):
                self.messages[compartment(command)] += messages
                self.items[compartment(command)] += items


def _window(
    command: Declaration[Any], processes: int, states: dict[str, DependencyState]
) -> Window:
    if command.dependency is None:
        return windows.database_window(command, processes)
    neighbours = [c for c in registry.commands.values() if c.priority == command.priority]
    share = windows.bulkhead(processes, neighbours)
    return windows.external_window(command, states[command.dependency.name], share)
