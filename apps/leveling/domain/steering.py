"""What a snapshot calls for: more workers first, and less intake where those cannot help."""

import math
from collections.abc import Mapping
from typing import Any

from leveling.domain.capacity import processes_needed
from leveling.domain.declaration import Declaration
from leveling.domain.ladder import Level, climb
from leveling.domain.policy import Policy
from leveling.domain.snapshot import Snapshot
from leveling.domain.windows import compartment

Commands = Mapping[str, Declaration[Any]]

CONNECTIONS_PER_WORKER = 2
CONNECTIONS_KEPT_FREE = 20


def size_pools(snapshot: Snapshot, commands: Commands, policy: Policy, most: int) -> None:
    """Set the worker processes wanted on each queue, the most urgent queue first."""
    spare = (snapshot.spare_connections - CONNECTIONS_KEPT_FREE) // CONNECTIONS_PER_WORKER
    for name, queue in snapshot.queues.items():
        needs: dict[tuple[str, str], float] = {}
        for command in commands.values():
            if command.priority == name:
                needs[compartment(command)] = needs.get(compartment(command), 0) + processes_needed(
                    command,
                    snapshot.commands[command.name],
                    snapshot.dependencies[command.dependency.name] if command.dependency else None,
                    aim=policy.warn_at * command.objective.total_seconds(),
                )
        needed = max(1, sum(map(math.ceil, needs.values())))
        queue.wanted = max(1, min(needed, most, queue.workers + max(0, spare)))
        queue.capped = queue.wanted < needed
        spare -= max(0, queue.wanted - queue.workers)


def apply_ladder(snapshot: Snapshot, commands: Commands, policy: Policy) -> None:
    """Move each command on the ladder, and tell sheddable commands what that means for them."""
    for command in commands.values():
        state = snapshot.commands[command.name]
        state.pressure = climb(
            state.pressure,
            policy,
            now=snapshot.taken_at.timestamp(),
            age=0 if state.paused else state.depth.pressing_age,
            objective=command.objective.total_seconds(),
            saturated=_saturated(snapshot, command),
        )
    for command in commands.values():
        if command.sheddable:
            rivals = [c for c in commands.values() if competes(command, c)]
            pressures = [snapshot.commands[rival.name].pressure for rival in rivals]
            state = snapshot.commands[command.name]
            state.shed_share = max(pressure.shed_share for pressure in pressures)
            # Deferring a command for its own lateness would only hide that.
            state.deferring = any(
                pressure.level >= Level.WARN
                for rival, pressure in zip(rivals, pressures, strict=True)
                if not rival.sheddable
            )


def _saturated(snapshot: Snapshot, command: Declaration[Any]) -> bool:
    queue = snapshot.queues[command.priority]
    if command.dependency and snapshot.dependencies[command.dependency.name].saturated:
        return True
    already_paging = snapshot.commands[command.name].pressure.level >= Level.PAGE
    # After a review in which the age did not fall, workers that were asked for have not helped.
    return queue.capped or already_paging


def competes(sheddable: Declaration[Any], other: Declaration[Any]) -> bool:
    """Both need the same dependency, or the other needs only the database, which all share."""
    return other.dependency in (None, sheddable.dependency) or sheddable.dependency is None
