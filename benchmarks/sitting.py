"""A whole sitting over HTTP, then a teacher's heavy jobs, on a stack of its own.

    .venv/bin/python benchmarks/sitting.py [--pupils 20000] [--connections 64]

Exits non-zero if a request is refused, a mark is wrong or a teacher's job takes 10 s or more.
"""

import argparse
import asyncio
import os
import sys
import tempfile
from pathlib import Path

import django

ROOT = Path(__file__).resolve().parents[1]


def measure(url: str, pupils: int, connections: int) -> bool:
    from benchmarks.school import pupils as crowd
    from benchmarks.school import teacher
    from benchmarks.school.report import Report
    from quizzes.samples import create_sitting

    report = Report(pupils)
    sitting = create_sitting(pupils, started=False)
    asyncio.run(crowd.sit(url, sitting, connections, report))
    teacher.check_marks(sitting, report)
    teacher.regrade(sitting, report)
    teacher.export(sitting, report)
    teacher.close_unfinished(pupils, report)
    teacher.import_rosters(pupils, report)
    return report.show()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--pupils", type=int, default=20_000)
    parser.add_argument("--connections", type=int, default=64)
    options = parser.parse_args()

    sys.path[:1] = [str(ROOT), str(ROOT / "apps")]
    from config.stack.stack import Stack
    from tests.support.site import Site

    with tempfile.TemporaryDirectory(prefix="sitting-") as folder:
        Path(folder).chmod(0o755)  # run as root, PostgreSQL is another user
        site = Site(Path(folder) / "home")
        try:
            site.up()
            os.environ |= Stack(site.home).environment()
            os.environ["DJANGO_SETTINGS_MODULE"] = "config.settings"
            django.setup()
            return 0 if measure(site.url, options.pupils, options.connections) else 1
        finally:
            site.down()


if __name__ == "__main__":
    sys.exit(main())
