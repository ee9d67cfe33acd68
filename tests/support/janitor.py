"""Waits for its input to close, as it does even when the test run is killed, then cleans up."""

import shutil
import sys
from pathlib import Path

from config.stack import lifecycle
from config.stack.stack import Stack

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    sys.stdin.read()
    for home in sorted(folder.iterdir(), key=lambda home: home.name == "servers"):
        lifecycle.stop(Stack(home))
    shutil.rmtree(folder)
