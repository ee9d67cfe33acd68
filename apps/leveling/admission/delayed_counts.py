"""Estimating how much work there is, delayed work included, at a cost that does not grow."""

from collections import Counter

from leveling.admission.bounds import LARGEST_TENANTS
from leveling.db.sql import run

SAMPLED_PAGES = 1000
MOST_ROWS_IN_A_PAGE = 100

_PAGES = "SELECT pg_relation_size('leveling_outbox') / current_setting('block_size')::int"
# The same pages each time, so that they stay in memory and the estimate does not jump about.
_SAMPLE = """
    SELECT tenant, count(*) FROM leveling_outbox TABLESAMPLE SYSTEM (%(percent)s) REPEATABLE (0)
    WHERE stage NOT IN ('dead', 'unknown') GROUP BY tenant
"""


def estimate(matters_from: float) -> tuple[int, dict[str, int]]:
    """The total, and the largest tenants. Nothing is read while it is far below `matters_from`."""
    [(pages,)] = run(_PAGES)
    if 10 * pages * MOST_ROWS_IN_A_PAGE < matters_from or not pages:
        return 0, {}
    scale = max(1, pages / SAMPLED_PAGES)
    sampled = Counter(dict(run(_SAMPLE, percent=100 / scale)))
    largest = sampled.most_common(LARGEST_TENANTS)
    return round(sampled.total() * scale), {tenant: round(n * scale) for tenant, n in largest}
