import re
import statistics
import time
from typing import Any

import httpx
from rich.console import Console
from rich.table import Column, Table

from benchmarks.breadth.visitor import Visitor
from benchmarks.rig.checks import expect
from leveling.models import DeadLetter

PAGE_MS, PREVIEW_MS = 300, 1000


def paths(letter: DeadLetter) -> list[str]:
    operation = letter.operation_id
    filters = ["status=dead", "status=queued", "status=succeeded", "status=expired"]
    filters += ["command=password.reset.requested", "q=A-7", "q=key-7", f"q={operation}"]
    return [
        *("overview/", "overview/?period=day", "operation/"),
        *(f"operation/?{each}" for each in filters),
        f"operation/{operation}/change/",
        *("deadletter/", "deadletter/?q=551", f"deadletter/{letter.pk}/change/"),
        *("deadletter/replay/", "replay/", "alert/", "action/", "catalogue/", "loadpolicy/"),
    ]


def measure(url: str, operations: int, dead: int, rounds: int) -> bool:
    """Prints a table, and returns whether every median is under its bar."""
    session = {"sessionid": Visitor.admin().cookies["sessionid"].value}
    http = httpx.Client(
        base_url=f"{url}/admin/leveling/", cookies=session, timeout=60, trust_env=False
    )
    figures = (Column(heading, justify="right") for heading in ("Median ms", "Worst ms", "Bar ms"))
    table = Table("Page", *figures, title=f"{operations:,} operations, {dead:,} dead")

    def timed(
        path: str, bar: int, form: dict[str, Any] | None = None, expected: str = "lv-tabs"
    ) -> bool:
        times = []
        for _ in range(rounds + 1):
            started = time.perf_counter()
            answer = http.request("POST" if form else "GET", path, data=form)
            times.append(1000 * (time.perf_counter() - started))
            expect((answer.status_code, expected in answer.text), (200, True), path)
        median, name = statistics.median(times[1:]), "replay preview" if form else path[:45]
        cells = (f"{median:.0f}", f"{max(times[1:]):.0f}", str(bar))
        table.add_row(name, *cells, style="" if median < bar else "red")
        return median < bar

    met = [timed(path, PAGE_MS) for path in paths(DeadLetter.objects.earliest("pk"))]
    page = http.get("deadletter/replay/").text
    form = dict(re.findall(r'name="(csrfmiddlewaretoken|newest)" value="(\w+)"', page))
    form |= {"limit": dead, "rate": 10, "max_failures": 5, "reason": "benchmark"}
    met.append(timed("deadletter/replay/", PREVIEW_MS, form, f"{dead:,} of {dead:,}"))
    Console(width=100).print(table)
    return all(met)
