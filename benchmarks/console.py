"""The console's pages over a long history, and a replay's preview, on a stack of its own.

    .venv/bin/python benchmarks/console.py [--operations 1000000] [--dead 100000] [--waiting 20000]

Exits non-zero if a page takes 300 ms or more, or the preview a second or more.
"""

import argparse
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

import django
from rich.console import Console
from rich.table import Column, Table

ROOT = Path(__file__).resolve().parents[1]
PAGE_MS, PREVIEW_MS = 300, 1000
COMMAND = "order.confirmation.requested"

# The dead are the oldest and the waiting the newest, so that the lists must look far for the dead.
FILL = """
    INSERT INTO leveling_operation (id, command, tenant, key, reference, fingerprint, payload,
        version, received_at, finished_at, ending)
    SELECT (lpad(to_hex((extract(epoch FROM at) * 1000)::bigint), 12, '0')
            || lpad(to_hex(n), 20, '0'))::uuid,
        '{command}', 'shop-' || n % 50, 'key-' || n, 'A-' || n, md5(n::text),
        '{{"reference": "A-' || n || '"}}', 1, at,
        CASE WHEN done THEN at + interval '1 second' END,
        CASE WHEN done THEN 'succeeded' ELSE '' END
    FROM generate_series(1, {operations}) AS n, LATERAL (
        SELECT now() - ({operations} - n) * interval '10 ms' AS at,
            n > {dead} AND n <= {operations} - {waiting} AS done) AS row;
    INSERT INTO leveling_outbox (operation_id, command, tenant, stage, queued_at)
    SELECT id, command, tenant,
        CASE WHEN substr(key, 5)::int <= {dead} THEN 'dead' ELSE 'ready' END, received_at
    FROM leveling_operation WHERE ending = '' AND command = '{command}';
    INSERT INTO leveling_deadletter (operation_id, command, tenant, owner, cause, died_at)
    SELECT operation_id, command, tenant, 'shop', 'SMTP 55' || length(tenant) % 2, queued_at
    FROM leveling_outbox WHERE stage = 'dead';
    INSERT INTO leveling_failure (operation_id, at, worker, kind, attempts, cause, trace)
    SELECT operation_id, died_at, 'worker', 'rejected', 1, cause, '' FROM leveling_deadletter;
    INSERT INTO leveling_sample (at, command, seconds, age, depth, arrived, completed, failed,
        runs, run_seconds, met, missed)
    SELECT now() - n * interval '15 s', command, 15, n % 100, n % 900, 90, 90, 0, 90, 9, 90, 0
    FROM generate_series(1, 5760) AS n, unnest(ARRAY{names}) AS command;
"""


def pages(operation: str, letter: int) -> list[str]:
    filters = ("status=dead", "status=queued", "status=succeeded", "status=expired")
    filters += ("command=password.reset.requested", "q=A-7", "q=key-7", f"q={operation}")
    return [
        *("overview/", "overview/?period=day", "operation/"),
        *(f"operation/?{each}" for each in filters),
        f"operation/{operation}/change/",
        *("deadletter/", "deadletter/?q=551", f"deadletter/{letter}/change/", "deadletter/replay/"),
        *("replay/", "alert/", "action/", "catalogue/", "loadpolicy/"),
    ]


def measure(site, options: argparse.Namespace) -> bool:
    from django.contrib.auth.models import User
    from django.db import connection
    from django.test import Client

    from leveling.domain import registry
    from leveling.engine import controls, overview
    from leveling.models import DeadLetter
    from tests.support import wait_until

    controls.pause("mail", by="benchmark")
    with connection.cursor() as cursor:
        cursor.execute(
            FILL.format(command=COMMAND, names=["", *registry.commands], **vars(options))
        )
        cursor.execute("VACUUM ANALYZE")
    wait_until(lambda: (seen := overview.posted()) and seen.dead == options.dead, "the monitor")

    login = Client()
    login.force_login(
        User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend"
    )
    site.http.cookies.set("sessionid", login.cookies["sessionid"].value)
    figures = (Column(heading, justify="right") for heading in ("Median ms", "Worst ms", "Bar ms"))
    table = Table(
        "Page", *figures, title=f"{options.operations:,} operations, {options.dead:,} dead"
    )

    def timed(path: str, bar: int, form: dict | None = None, expected: str = "lv-tabs") -> bool:
        times = []
        for _ in range(options.rounds + 1):
            started = time.perf_counter()
            answer = site.http.request(
                "POST" if form else "GET", f"/admin/leveling/{path}", data=form
            )
            times.append(1000 * (time.perf_counter() - started))
            assert answer.status_code == 200 and expected in answer.text, f"{path} is broken"
        median, name = statistics.median(times[1:]), "replay preview" if form else path[:45]
        cells = (f"{median:.0f}", f"{max(times[1:]):.0f}", str(bar))
        table.add_row(name, *cells, style="" if median < bar else "red")
        return median < bar

    letter = DeadLetter.objects.earliest("pk")
    met = [timed(path, PAGE_MS) for path in pages(letter.operation_id, letter.pk)]
    page = site.http.get("/admin/leveling/deadletter/replay/").text
    form = dict(re.findall(r'name="(csrfmiddlewaretoken|newest)" value="(\w+)"', page))
    form |= {"limit": options.dead, "rate": 10, "max_failures": 5, "reason": "benchmark"}
    met.append(
        timed("deadletter/replay/", PREVIEW_MS, form, f"{options.dead:,} of {options.dead:,}")
    )
    Console(width=100).print(table)
    return all(met)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--operations", type=int, default=1_000_000)
    parser.add_argument("--dead", type=int, default=100_000)
    parser.add_argument("--waiting", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()
    if options.dead < 1 or options.dead + options.waiting > options.operations:
        parser.error("--dead must be at least 1, and fit in --operations together with --waiting")

    sys.path[:1] = [str(ROOT), str(ROOT / "apps")]
    from config.stack.stack import Stack
    from tests.support.site import Site

    with tempfile.TemporaryDirectory(prefix="console-") as folder:
        Path(folder).chmod(0o755)  # run as root, PostgreSQL is another user
        site = Site(Path(folder) / "home")
        try:
            site.up()
            os.environ |= Stack(site.home).environment()
            os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
            django.setup()
            return 0 if measure(site, options) else 1
        finally:
            site.down()


if __name__ == "__main__":
    sys.exit(main())
