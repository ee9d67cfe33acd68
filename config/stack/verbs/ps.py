import json
from argparse import ArgumentParser, Namespace

from config.stack.stack import Stack


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true")


def run(stack: Stack, options: Namespace) -> None:
    pids = stack.supervisor.pids()
    if options.json:
        print(json.dumps([{"name": name, "pid": pid} for name, pid in pids.items()]))
    else:
        print("\n".join(f"{name:<18}{pid}" for name, pid in pids.items()) or "Leveling is down.")
