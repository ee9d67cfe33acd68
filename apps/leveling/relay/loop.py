"""Move work from the outbox to RabbitMQ: mark it dispatched, commit, then publish."""

import math
import time

from leveling.broker.channel import Broker
from leveling.broker.messages import Message
from leveling.core import registry
from leveling.deadletters import replay_pacing
from leveling.dependencies import controls
from leveling.dependencies.controls import Controls
from leveling.outbox import delays, transitions, wakeup
from leveling.relay import selection
from leveling.relay.dispatcher import Dispatcher
from leveling.relay.withheld import Withheld
from leveling.telemetry import spans

IDLE_SECONDS = 0.5
BUSY_SECONDS = 0.1
GATHER_SECONDS = 0.05
GATHER_RUNS_SECONDS = 0.02
IN_VAIN_SECONDS = 0.02


class Relay:
    def __init__(self, broker: Broker) -> None:
        self.broker = broker
        self.messages: list[Message] = []
        self.busy = False
        self._woken = False
        self._replaying = False
        self._due_at = math.inf
        self._reviewed: bool | None = None
        self._dispatcher = Dispatcher()
        self._withheld = Withheld()

    def step(self) -> None:
        _, due_in = delays.release()
        self._due_at = time.monotonic() + max(due_in, IN_VAIN_SECONDS)
        replayed = replay_pacing.advance()
        self._replaying = any(replayed)
        any_tenant_due = self._withheld.review() if self._reviewed is None else self._reviewed
        self._reviewed = None
        enough = {name: selection.plenty(c) for name, c in registry.commands.items()}
        ready = selection.count_ready(enough)
        decided = controls.load() if ready else Controls({})
        ready = {name: n for name, n in ready.items() if not decided.stops(registry.commands[name])}
        self.busy = bool(ready or replayed) or any_tenant_due
        self.messages = []
        if ready:
            self.broker.connect()
            self.messages = self._dispatcher.dispatch(ready, decided)
            self._publish(self.messages)
            if not self._gathers:
                self._dispatcher.tidy()

    def rest(self) -> None:
        """Wait for more work. A single item is sent at once, and a stream is sent in batches."""
        if self._gathers:
            self._gather()
        elif self._woken and not self.messages:
            # During a spike it is woken all the time, while the windows are full or paused.
            time.sleep(IN_VAIN_SECONDS)
        elif any(m.command.workflow and m.size > 1 for m in self.messages):
            # A lone run goes on at once. Many runs go faster in fewer messages.
            time.sleep(GATHER_RUNS_SECONDS)
        self._woken = wakeup.wait(BUSY_SECONDS if self.busy else IDLE_SECONDS, self._due_at)

    @property
    def _gathers(self) -> bool:
        # A replay's next letters come only when these have ended.
        return bool(self.messages) and not self._replaying and all(map(_can_gather, self.messages))

    def _gather(self) -> None:
        """Tenants in trouble are seen to meanwhile, once the workers have taken the messages."""
        until = time.monotonic() + GATHER_SECONDS
        time.sleep(GATHER_SECONDS / 3)
        self._dispatcher.tidy()
        self._reviewed = self._withheld.review()
        time.sleep(max(0, until - time.monotonic()))

    def _publish(self, messages: list[Message]) -> None:
        unsent = {message.epoch for message in messages}
        try:
            with spans.sending(messages):
                unsent -= self.broker.publish(messages)
        finally:
            # If such a message arrives after all, its epoch is gone, and its worker drops it.
            if unsent:
                transitions.recall(unsent)
        if unsent:
            raise ConnectionError("RabbitMQ refused a message, or had no queue for it")


def _can_gather(message: Message) -> bool:
    """Not if its next work comes only when this has ended: each step would wait."""
    return message.size < message.room and not (
        message.command.ordering or message.command.workflow
    )
