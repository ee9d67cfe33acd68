"""The pages of the manual, parsed, so that tests take their examples from them."""

import re

from markdown_it import MarkdownIt

from tests.support.site import ROOT


class Page:
    def __init__(self, name):
        self.name = name
        self.path = ROOT / name if name == "README.md" else ROOT / "docs" / name
        self._tokens = MarkdownIt().enable("table").parse(self.path.read_text())
        self._inline = [child for token in self._tokens for child in token.children or ()]

    def blocks(self, language):
        """The fenced examples. Unpack them all, so that a new one cannot go untested."""
        return [t.content for t in self._tokens if t.type == "fence" and t.info == language]

    def spans(self):
        return [token.content for token in self._inline if token.type == "code_inline"]

    def links(self):
        return [t.attrs[key] for t in self._inline for key in ("href", "src") if key in t.attrs]

    def anchors(self):
        """As GitHub makes them from the headings."""
        return {
            re.sub(r"[^\w -]", "", self._tokens[index + 1].content.lower()).replace(" ", "-")
            for index, token in enumerate(self._tokens)
            if token.type == "heading_open"
        }


def all_pages():
    return [Page("README.md"), *(Page(path.name) for path in sorted(ROOT.glob("docs/*.md")))]


def swap(example, written, meant):
    """Put something of the test's own in the place of an example's provider or port."""
    assert written in example, f"The example no longer has {written!r}"
    return example.replace(written, str(meant))
