"""Short answers: what counts as the same text, and Moodle's `*` wildcard."""

import re
import unicodedata

_TYPOGRAPHY = str.maketrans("‘’ʼ“”", "'''\"\"")
_ACCENTS = re.compile("[\u0300-\u036f]")
_WILDCARD = re.compile(r"(?<!\\)\*")


def fold(text: str, *, match_case: bool, ignore_accents: bool) -> str:
    text = " ".join(text.translate(_TYPOGRAPHY).split())
    if not match_case:
        # Not casefold(), which would make "Maße" and "Masse" one word.
        text = text.lower()
    if ignore_accents:
        text = _ACCENTS.sub("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", text)


def literal_parts(pattern: str) -> list[str]:
    """The text between the wildcards."""
    return [part.replace("\\*", "*") for part in _WILDCARD.split(pattern)]


def matches(parts: list[str], text: str) -> bool:
    """Taking each part at its first occurrence is always safe, so nothing backtracks."""
    if len(parts) == 1:
        return text == parts[0]
    first, *middle, last = parts
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for part in middle:
        found = text.find(part, position, end)
        if found < 0:
            return False
        position = found + len(part)
    return True
