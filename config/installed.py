"""The `leveling` command. A wheel carries this file as `leveling_site/__init__.py`.

The site's packages lie beside it, off the import path: `config` and `orders` are names that a host
project may have its own use for.
"""

import sys
from pathlib import Path


def main() -> None:
    root = Path(__file__).resolve().parent
    sys.path[:0] = [str(root), str(root / "apps")]
    try:
        from config.stack import cli
    except ModuleNotFoundError as error:
        sys.exit(f"The local stack needs {error.name}: install leveling with its [stack] extra.")
    cli.main()
