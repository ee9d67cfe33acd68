"""The state of the whole system, for admission and for people."""

from contextlib import suppress

from redis import RedisError

from leveling import clock
from leveling.domain import registry
from leveling.domain.ladder import Level, Pressure
from leveling.domain.snapshot import CommandState, Depth, QueueState, Snapshot
from leveling.domain.states import Priority
from leveling.engine import controls
from leveling.limits import board, permits
from leveling.models import DeadLetter, Standing
from leveling.store import census, presence


def read() -> Snapshot:
    """The monitor's last snapshot or, if there is none, one measured now."""
    return posted() or measure()


def posted() -> Snapshot | None:
    with suppress(RedisError):
        return board.read()
    return None


def current() -> Snapshot:
    """Counts measured now, with the rates and decisions of the monitor's last snapshot."""
    snapshot = measure()
    if last := posted():
        for name in snapshot.commands.keys() & last.commands.keys():
            now = snapshot.commands[name]
            counted = {"depth": now.depth, "paused": now.paused}
            snapshot.commands[name] = last.commands[name].model_copy(update=counted)
        for name, queue in last.queues.items():
            snapshot.queues[name].wanted, snapshot.queues[name].capped = queue.wanted, queue.capped
    return snapshot


def count_only() -> Snapshot:
    declared = registry.commands
    depths, tenants = census.count({name: c.depth_after for name, c in declared.items()})
    states = {
        name: CommandState(depth=depths.get(name, Depth()), declared=name in declared)
        for name in sorted({*declared, *depths})
    }
    return Snapshot(taken_at=clock.read(), commands=states, tenants=tenants)


def measure() -> Snapshot:
    """All that can be read off at one moment. The monitor adds what takes time to see."""
    snapshot = count_only()
    decided = controls.load()
    standings = dict(Standing.objects.values_list("command", "pressure"))
    for name, command in registry.commands.items():
        snapshot.commands[name].paused = decided.pauses(command)
        if stored := standings.get(name):
            snapshot.commands[name].pressure = Pressure(
                **stored | {"level": Level(stored["level"])}
            )
    for name, dependency in registry.dependencies().items():
        snapshot.dependencies[name] = permits.inspect(decided.limits(dependency))
        snapshot.dependencies[name].paused = decided.is_paused(name)
    workers = presence.worker_processes()
    for queue in Priority:
        snapshot.queues[str(queue)] = QueueState(
            paused=decided.is_paused(queue), workers=workers.get(queue, 0)
        )
    snapshot.foreign_dead_letters = DeadLetter.objects.filter(
        operation=None, state=DeadLetter.State.WAITING
    ).count()
    snapshot.oldest_transaction, snapshot.spare_connections = census.database_health()
    return snapshot
