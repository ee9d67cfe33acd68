"""Runs the scenarios, contender after contender, round after round."""

import time
import traceback
from collections.abc import Iterator
from pkgutil import resolve_name

from benchmarks.reporting.results import Results
from benchmarks.rig.checks import Wrong
from benchmarks.rig.lineup import PEERS
from benchmarks.rig.rig import Rig
from benchmarks.scenarios.catalogue import SCENARIOS
from config.stack.errors import StackError


def schedule(scenarios: list[str], names: list[str], rounds: int) -> Iterator[tuple[int, str, str]]:
    for number in range(1, rounds + 1):
        # Every other round runs backwards, so that a drift of the machine favours nobody.
        for name in names if number % 2 else reversed(names):
            for scenario in scenarios:
                takes_part = name not in PEERS or scenario in PEERS[name].scenarios
                if takes_part and (SCENARIOS[scenario].repeated or number == rounds):
                    yield number, name, scenario


def play(rig: Rig, results: Results, scenarios: list[str], names: list[str], rounds: int) -> None:
    began = time.monotonic()
    try:
        for number, name, scenario in schedule(scenarios, names, rounds):
            run = resolve_name(f"benchmarks.scenarios.{SCENARIOS[scenario].function}")
            try:
                for figure in run(rig, rig.switch_to(name)):
                    rig.paces[name, figure.measure] = figure.value
                    results.add(number, name, figure)
                    clock = f"{time.monotonic() - began:4.0f} s"
                    print(f"{clock}  round {number}  {name:<17}{figure}", flush=True)
            except Wrong as fault:
                results.fail(f"{name}, {scenario}, round {number}: {fault}")
            except StackError:
                raise
            except Exception:
                results.fail(f"{name}, {scenario}, round {number}: {traceback.format_exc()}")
    finally:
        rig.stop()
