"""How many extra pools a queue gets, given the workers that the monitor wants."""

import math
from collections import deque

from config.stack.processes import Pool

# A pool takes seconds to start, so a shorter peak would be over before it helped.
RISE_SECONDS = 3.0
FALL_SECONDS = 60


class Scale:
    """Rises to what was needed all through a short while; falls to the peak of a long one."""

    def __init__(self, pool: Pool, fall_seconds: float, running: int, now: float) -> None:
        self.pool = pool
        self.fall_seconds = fall_seconds
        self.extras = running
        self._needs = deque([(now, running)])

    def follow(self, wanted: int, now: float) -> int:
        needed = min(max(math.ceil(wanted / self.pool.size) - 1, 0), self.pool.extras)
        self._needs.append((now, needed))
        while self._needs[0][0] < now - max(self.fall_seconds, RISE_SECONDS):
            self._needs.popleft()
        lasting = min(need for at, need in self._needs if at >= now - RISE_SECONDS)
        peak = max(need for _, need in self._needs)
        self.extras = min(max(self.extras, lasting), peak)
        return self.extras
