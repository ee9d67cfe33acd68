"""The copy of the source that a drill runs, whole or with a guard cut out."""

import shutil
from pathlib import Path

from config.stack.errors import StackError

ROOT = Path(__file__).resolve().parents[1]

GUARDS = {
    # A call is no longer recorded as in doubt before it is made.
    "doubt": [("store/claims.py", "in_doubt = true,", "")],
    # A second copy of a message claims its entries too, and completing them twice goes unnoticed.
    "fence": [
        ("store/claims.py", "AND worker = ''", ""),
        ("engine/batch.py", "raise LeaseLost", "pass"),
    ],
    # The end of a command no longer lets the next of its ordering key go.
    "turns": [("engine/ending.py", "turns.advance(held)", "pass")],
}


def build(folder: Path, without: str | None) -> Path:
    for name in ("apps", "config", "drills"):
        shutil.copytree(ROOT / name, folder / name)
    for path, guard, stand_in in GUARDS[without] if without else []:
        file = folder / "apps" / "leveling" / path
        if (source := file.read_text()).count(guard) != 1:
            raise StackError(f"{path} must hold {guard!r} once, for that guard to be removed.")
        file.write_text(source.replace(guard, stand_in))
    return folder
