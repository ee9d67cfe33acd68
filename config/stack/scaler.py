"""Starts and stops extra pools to follow the monitor, as an autoscaler does in a deployment."""

import logging
import time

import django

from config.stack.processes import Pool, pools, whole_number
from config.stack.scaling import FALL_SECONDS, Scale
from config.stack.stack import Stack
from config.stack.supervisor import Supervisor

logger = logging.getLogger("leveling.scaler")


def running_extras(supervisor: Supervisor, pool: Pool) -> list[str]:
    running = supervisor.pids()
    return [name for name in pool.extra_names if name in running]


def resize(supervisor: Supervisor, pool: Pool, extras: int) -> None:
    """Stopping sends SIGTERM, on which a pool finishes the work in hand."""
    for name in pool.extra_names[:extras]:
        supervisor.start(name)
    supervisor.ask_to_stop(*pool.extra_names[extras:])


def main() -> None:
    django.setup()
    from leveling.engine import overview  # needs the models

    stack = Stack.current()
    supervisor, settings = stack.supervisor, stack.home.settings
    fall = whole_number(settings, "WORKERS_FALL_SECONDS", FALL_SECONDS, range(1, 86_401))
    scales = [
        Scale(pool, fall, len(running_extras(supervisor, pool)), time.monotonic())
        for pool in pools(settings)
    ]
    while True:
        time.sleep(1)
        # With no figure to follow, the pools stay as they are.
        if snapshot := overview.posted():
            for scale in scales:
                before, wanted = scale.extras, snapshot.queues[scale.pool.queue].wanted
                if scale.follow(wanted, time.monotonic()) != before:
                    logger.info(
                        "%s: %d wanted, %d extra pools", scale.pool.name, wanted, scale.extras
                    )
                if scale.extras or before:
                    resize(supervisor, scale.pool, scale.extras)


if __name__ == "__main__":
    main()
