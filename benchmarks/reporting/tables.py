"""Prints results as Markdown tables, ready to paste."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from benchmarks.reporting.figure import TITLES, number

SIZES = ("small", "large")


def show(results: dict[str, Any]) -> None:
    headings = ["Measure", "Contender", "Median", "Lowest to highest", "Items", "CPU ms each"]
    table([*headings, "Cores busy", "Our lead"], _figures(results["summary"]))
    columns = ["items", "ms", "CPU ms each", "queries"]
    table(["Item", *(f"{size}: {name}" for size in SIZES for name in columns)], _breadth(results))
    table(["Target", "Found", "Must", "Aim", "Verdict"], map(_target, results["targets"]))
    for fault in results["failures"]:
        print(f"FAILED  {fault}")


def table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    if body := list(rows):
        widths = [max(map(len, column)) for column in zip(headings, *body, strict=True)]
        print()
        for row in [headings, ["-" * width for width in widths], *body]:
            print("|", " | ".join(map(str.ljust, row, widths)), "|")
        print()


def _figures(summary: dict[str, Any]) -> Iterator[list[str]]:
    for measure, contenders in summary.items():
        ours = contenders.get("leveling")
        for name, found in sorted(contenders.items(), key=lambda pair: -pair[1]["median"]):
            spread = f"{number(found['lowest'])} to {number(found['highest'])}"
            busy = found["median"] * found["cpu_ms"] / 1000
            yield [
                TITLES.get(measure, measure),
                name,
                f"{number(found['median'])} {found['unit']}",
                spread if found["runs"] > 1 else "",
                f"{found['count']:,}" if found["count"] else "",
                number(found["cpu_ms"]) if found["cpu_ms"] else "",
                f"{busy:.1f}" if busy and found["unit"] == "/s" else "",
                f"{ours['median'] / found['median']:.1f}x" if ours and found is not ours else "",
            ]


def _breadth(results: dict[str, Any]) -> Iterator[list[str]]:
    items: dict[str, dict[str, list[str]]] = {}
    for run in results["runs"]:
        if "item" in (details := run["details"]):
            items.setdefault(details["item"], {})[details["size"]] = [
                f"{run['count']:,}",
                number(run["value"]),
                number(sum(run["cpu_ms"].values())),
                number(details["queries"]) if "queries" in details else "",
            ]
    for item, sizes in items.items():
        yield [item, *(cell for size in SIZES for cell in sizes.get(size, [""] * 4))]


def _target(target: dict[str, Any]) -> list[str]:
    values = [f"{number(target[name])} {target['unit']}" for name in ("found", "must", "aim")]
    return [target["target"], *values, target["verdict"]]
