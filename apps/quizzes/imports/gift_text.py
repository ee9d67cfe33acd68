"""GIFT's surface: blocks, comments, escapes and HTML."""

import re
from collections.abc import Iterator
from html import unescape
from html.parser import HTMLParser

from django.utils.translation import gettext as _

# Escaped characters stand in as Unicode's noncharacters until the syntax has been read.
_ESCAPED = "\\:#={}~n"
_STAND_INS = "".join(chr(0xFDD0 + n) for n in range(len(_ESCAPED)))
_ESCAPE = re.compile(rf"\\([{re.escape(_ESCAPED)}])")
_RESTORE = str.maketrans(_STAND_INS, _ESCAPED.replace("n", "\n"))
_FORMAT = re.compile(r"\s*\[(html|moodle|plain|markdown)\]")


def blocks(text: str) -> Iterator[tuple[int, str]]:
    """Each question with its first line's number. An empty line between answers ends nothing."""
    start = 0
    held: list[str] = []
    for number, paragraph in _paragraphs(text):
        if held and not paragraph.startswith(("=", "~", "}", "#")):
            yield start, "\n".join(held)
            held = []
        start = start if held else number
        held.append(paragraph)
        if "}" in paragraph or (len(held) == 1 and "{" not in paragraph):
            yield start, "\n".join(held)
            held = []
    if held:
        yield start, "\n".join(held)


def _paragraphs(text: str) -> Iterator[tuple[int, str]]:
    hidden = _ESCAPE.sub(lambda escape: _STAND_INS[_ESCAPED.index(escape[1])], text)
    start = 0
    lines: list[str] = []
    for number, line in enumerate(map(str.strip, [*re.split("\r\n|\r|\n", hidden), ""]), 1):
        if line and not line.startswith(("//", "$CATEGORY:")):
            start = start if lines else number
            lines.append(line)
        elif not line and lines:
            yield start, "\n".join(lines)
            lines = []


def is_html(text: str, default: bool = False) -> bool:
    marker = _FORMAT.match(text)
    return marker[1] == "html" if marker else default


def plain_text(text: str, html: bool) -> str:
    html = is_html(text, html)
    if marker := _FORMAT.match(text):
        text = text[marker.end() :]
    text = text.translate(_RESTORE)
    if html:
        reader = _TextOfHtml()
        reader.feed(text)
        # close() would search the rest of the text again for each tag that is never closed.
        reader.handle_data(unescape(reader.rawdata))
        text = "".join(reader.parts)
    return "\n".join(filter(None, (" ".join(line.split()) for line in text.split("\n"))))


class _TextOfHtml(HTMLParser):
    _MEDIA = frozenset(["img", "audio", "video", "iframe", "object", "embed", "svg", "math"])
    _BREAKS = ("br", "p", "div", "li", "tr", "h1", "h2", "h3", "h4", "h5")
    # Without its mark, 10<sup>2</sup> would read as 102.
    _MARKS = dict.fromkeys(_BREAKS, "\n") | {"sup": "^", "sub": "_", "td": " ", "th": " "}

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in self._MEDIA:
            raise ValueError(_("Pictures, sound and video are not supported."))
        self.parts.append(self._MARKS.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        if tag in self._BREAKS:
            self.parts.append("\n")

    def handle_data(self, data: str) -> None:
        if self.cdata_elem is None:  # not a style sheet or a script
            self.parts.append(data.replace("\n", " "))

    def parse_marked_section(self, i: int, report: bool = True) -> int:
        # Word writes <![if ...]>, and older Pythons assert on the ones they do not know.
        return self.parse_bogus_comment(i, report)
