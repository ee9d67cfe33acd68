"""A bar for each contender's median, with a line from its lowest run to its highest."""

from collections.abc import Iterator
from html import escape
from typing import Any

from benchmarks.reporting.figure import TITLES, number

WIDTH, LEFT, LONGEST, ROW = 720, 140, 490, 22
OURS, THEIRS, INK = "#1f6feb", "#b1bac4", "#1f2328"


def draw(results: dict[str, Any]) -> str:
    """An SVG, or nothing if no scenario of the comparison ran."""
    rows = [
        row
        for measure, title in TITLES.items()
        if measure in results["summary"]
        for row in _panel(title, results["summary"][measure])
    ]
    if not rows:
        return ""
    setting = results["setting"]
    caption = f"Median and range of {setting['rounds']} rounds on {setting['cores']} cores."
    rows.append(_text(16, f"{caption} Each panel has its own scale."))
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}"'
            f' viewBox="0 0 {WIDTH} {ROW * (len(rows) + 1)}" role="img"'
            f' font-family="sans-serif" font-size="13" fill="{INK}">',
            "<title>Leveling and its peers, in items per second</title>",
            '<rect width="100%" height="100%" fill="white"/>',
            *(
                f'<g transform="translate(0 {ROW * n + 12})">{row}</g>'
                for n, row in enumerate(rows)
            ),
            "</svg>\n",
        ]
    )


def _panel(title: str, contenders: dict[str, Any]) -> Iterator[str]:
    yield _text(16, f"{title}, per second", 'font-weight="bold"')
    scale = LONGEST / max(found["highest"] for found in contenders.values())
    for name, found in sorted(contenders.items(), key=lambda pair: -pair[1]["median"]):
        low, high = (round(LEFT + scale * found[end], 1) for end in ("lowest", "highest"))
        yield (
            _text(LEFT - 8, name, 'text-anchor="end"')
            + f'<rect x="{LEFT}" y="2" width="{scale * found["median"]:.1f}" height="15"'
            + f' fill="{OURS if name == "leveling" else THEIRS}"/>'
            + f'<path d="M{low} 9.5H{high}" stroke="{INK}"/>'
            + _text(high + 6, number(found["median"]))
        )
    yield ""


def _text(x: float, words: str, attributes: str = "") -> str:
    return f'<text x="{x}" y="14" {attributes}>{escape(words)}</text>'
