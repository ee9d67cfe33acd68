from typing import IO, NamedTuple

import charset_normalizer
from django.utils.translation import gettext as _

MEGABYTE = 1024 * 1024


class Note(NamedTuple):
    line: int
    reason: str


class Unreadable(ValueError):
    """The file as a whole cannot be used. The message says why."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.note = Note(line, reason)


def read_at_most(file: IO[bytes], megabytes: int) -> bytes:
    data = file.read(megabytes * MEGABYTE + 1)
    if len(data) > megabytes * MEGABYTE:
        raise Unreadable(_("The file is larger than %(n)d MB.") % {"n": megabytes})
    if not data:
        raise Unreadable(_("The file is empty."))
    return data


def decode(data: bytes) -> str:
    # The library's scoring misjudges a few short names, so it is given nothing to score. What
    # is left is exact: a byte order mark, else valid UTF-8, else Windows-1252.
    match = charset_normalizer.from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "cp1252"],
        preemptive_behaviour=False,
        steps=1,
        chunk_size=1,
        threshold=100,
    ).best()
    if match is None or "\0" in str(match):
        raise Unreadable(_("The file is not text in UTF-8 or Windows-1252. Save it as UTF-8."))
    return str(match)
