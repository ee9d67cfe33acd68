"""The copy of the source that a drill runs, whole or with a guard cut out."""

import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from config.stack.errors import StackError

ROOT = Path(__file__).resolve().parents[1]

GUARDS = {
    # A call is no longer recorded as in doubt before it is made.
    "doubt": [("worker/claims.py", "in_doubt = true,", "")],
    # A second copy of a message claims its entries too, and completing them twice goes unnoticed.
    "fence": [
        ("worker/claims.py", "AND worker = ''", ""),
        ("worker/batch.py", "if len(keys) != self._end(", "if None is self._end("),
    ],
    # The end of a command no longer lets the next of its ordering key go.
    "turns": [("outbox/ending.py", "ordering.advance(held)", "pass")],
}


@dataclass(frozen=True)
class Build:
    """Code that a process can run."""

    source: Path
    python: str = sys.executable

    @property
    def import_path(self) -> str:
        return f"{self.source}{os.pathsep}{self.source / 'apps'}"


PRESENT = Build(ROOT)


def build(folder: Path, without: str | None = None, original: Build = PRESENT) -> Build:
    """The drill's own commands are today's in every build."""
    for name in ("apps", "config"):
        shutil.copytree(original.source / name, folder / name)
    shutil.copytree(ROOT / "drills", folder / "drills")
    for path, guard, replacement in GUARDS[without] if without else []:
        file = folder / "apps" / "leveling" / path
        if (source := file.read_text()).count(guard) != 1:
            raise StackError(f"{path} must hold {guard!r} once, for that guard to be removed.")
        file.write_text(source.replace(guard, replacement))
    return Build(folder, original.python)
