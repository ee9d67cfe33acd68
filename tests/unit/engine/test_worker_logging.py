import logging
import subprocess
import sys

import pytest

LEVELS_IN_A_POOL = """
import django, logging, sys
django.setup()
from leveling import tasks

root = logging.getLogger()
root.setLevel(logging.WARNING)
if sys.argv[1] == "no handler":
    root.handlers.clear()

def start(worker):
    for name in ("httpx", "celery.apps.worker"):
        print(logging.getLogger(name).getEffectiveLevel(), file=sys.__stdout__, flush=True)
    raise SystemExit

tasks.app.Worker.start = start
tasks.run_pool("normal", 1, "levels@localhost")
"""


@pytest.mark.parametrize(
    ("handler", "expected"), [("handler", logging.WARNING), ("no handler", logging.INFO)]
)
def test_a_pool_keeps_the_level_that_the_project_gave_its_root_logger(handler, expected):
    command = [sys.executable, "-c", LEVELS_IN_A_POOL, handler]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert list(map(int, ran.stdout.split())) == [expected, logging.INFO], ran.stderr
