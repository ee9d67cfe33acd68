from typing import Any

from django.core.management import BaseCommand

from leveling.engine.prune import prune


class Command(BaseCommand):
    help = "Delete finished records past their retention, in batches. The monitor does so hourly."

    def handle(self, **_: Any) -> None:
        self.stdout.write(f"Deleted {sum(prune()):,} old records.")
