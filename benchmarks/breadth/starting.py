"""How long a person waits at the terminal."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial

from benchmarks.breadth.stopwatch import Stopwatch
from benchmarks.reporting.figure import Figure
from benchmarks.rig.checks import Wrong
from benchmarks.rig.peer import ROOT
from config.stack.ports import free_port
from config.stack.stack import REMEMBERED


def verbs(watch: Stopwatch) -> Iterator[Figure]:
    for verb in ("ps", "backlog"):
        yield watch.launched(f"./dev {verb}", partial(_dev, dict(os.environ), verb))


def up(watch: Stopwatch) -> Iterator[Figure]:
    """Cold is a new data folder. The servers' programs are already on the machine."""
    watch.rig.leveling.stop()
    with tempfile.TemporaryDirectory(prefix="leveling-bench-") as home:
        environment = {k: v for k, v in os.environ.items() if not REMEMBERED.fullmatch(k)}
        environment |= {"LEVELING_HOME": home, "LEVELING_PORT": str(free_port())}
        for state in ("cold", "warm"):
            try:
                yield watch.launched(f"./dev up, {state}", lambda: _dev(environment, "up", "-d"))
            finally:
                _dev(environment, "down")


def _dev(environment: dict[str, str], *arguments: str) -> None:
    command = [sys.executable, str(ROOT / "dev"), *arguments]
    ran = subprocess.run(command, env=environment, capture_output=True, text=True)
    if ran.returncode:
        raise Wrong(f"./dev {arguments[0]} failed: {ran.stderr}")
