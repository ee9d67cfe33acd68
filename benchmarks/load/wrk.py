"""As fast as the server answers, over a fixed number of connections."""

import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.rig.checks import Wrong, expect
from config.stack.errors import StackError

CONNECTIONS = 64
PATIENCE = 600


@dataclass(frozen=True)
class Flood:
    count: int
    began: float
    ended: float


def flood(url: str, requests: Iterable[bytes], seconds: float = PATIENCE / 2) -> Flood:
    """Send the requests in order until they or the time run out. Each must be answered 202."""
    if not shutil.which("wrk"):
        raise StackError(
            "This scenario needs wrk: `sudo apt-get install wrk`, or `brew install wrk` on macOS."
        )
    with tempfile.NamedTemporaryFile() as file:
        file.write(b"\0".join(requests))
        file.flush()
        options = ["-t1", f"-c{CONNECTIONS}", f"-d{int(seconds) + 60}s", f"--timeout={PATIENCE}s"]
        script = ["-s", str(Path(__file__).with_name("wrk.lua")), url, "--", file.name]
        ran = subprocess.run(["wrk", *options, *script, str(seconds)], capture_output=True)
    output = (ran.stdout + ran.stderr).decode()
    if not (report := re.search(r"^sent (\d+) (\d+) (\S+) (\S+)$", output, re.MULTILINE)):
        raise Wrong(f"some requests were never answered:\n{output}")
    expect(int(report[2]), 0, "answers other than 202")
    return Flood(int(report[1]), float(report[3]), float(report[4]))
