import json
from typing import Any

from django.core.management import BaseCommand, CommandParser
from rich.console import Console
from rich.table import Table

from leveling.engine import overview


class Command(BaseCommand):
    help = "Show the state of the system."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true", dest="as_json")

    def handle(self, as_json: bool, **_: Any) -> None:
        snapshot = overview.current()
        if as_json:
            totals = {
                "open": snapshot.open,
                "dead": snapshot.dead,
                "unknown": snapshot.unknown,
                "oldest_age_seconds": snapshot.oldest_age,
            }
            return self.stdout.write(json.dumps(totals | snapshot.model_dump(mode="json")))
        table = Table("Command", "Open", "Oldest", "Dead", "Unknown")
        for name, state in snapshot.commands.items():
            depth = state.depth
            cells = (depth.open, f"{depth.oldest_age:.0f} s", depth.dead, depth.unknown)
            table.add_row(name, *map(str, cells))
        return Console(file=self.stdout._out).print(table)
