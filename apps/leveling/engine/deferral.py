"""Release deferred work at a pace."""

import math

from leveling import clock
from leveling.conf import config
from leveling.domain.snapshot import Snapshot
from leveling.domain.states import Stage
from leveling.limits import doorbell
from leveling.models import OutboxEntry


def release(snapshot: Snapshot, seconds: float) -> None:
    """Once the pressure is off, or an item has been deferred for as long as the policy allows."""
    policy = config().policy
    for name, state in snapshot.commands.items():
        if not state.depth.deferred:
            continue
        deferred = OutboxEntry.objects.filter(stage=Stage.DEFERRED, command=name)
        due = deferred
        if state.deferring:
            due = deferred.filter(due_at__lte=clock.now() - policy.defer_at_most)
        oldest = due.order_by("due_at").values_list("pk", flat=True)
        ids = list(oldest[: math.ceil(policy.release_per_second * seconds)])
        if deferred.filter(pk__in=ids).update(
            stage=Stage.READY, due_at=None, queued_at=clock.now()
        ):
            doorbell.ring()
