"""Weigh an XLSX file before openpyxl makes an object of everything in it."""

import io
import zipfile
from contextlib import suppress
from xml.parsers import expat

from django.utils.translation import gettext as _

from .files import MEGABYTE, Unreadable

LARGEST_UNPACKED_MEGABYTES = 100
MOST_ELEMENTS = 3_000_000
MOST_HELD_AT_ONCE = 100_000

# openpyxl reads these parts a row or a string at a time, and any other part whole.
_RECORD_OF = {"worksheet": "row", "sst": "si"}


def check_size(data: bytes) -> None:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = archive.infolist()
        if sum(part.file_size for part in parts) > LARGEST_UNPACKED_MEGABYTES * MEGABYTE:
            message = _("Unpacked, the workbook is larger than %(n)d MB.")
            raise Unreadable(message % {"n": LARGEST_UNPACKED_MEGABYTES})
        left = MOST_ELEMENTS
        for part in parts:
            left -= _count_elements(archive.read(part), most=left)


def too_many_cells() -> Unreadable:
    return Unreadable(
        _("The workbook has too many cells. Copy the roster into a new one, or save it as CSV.")
    )


def _count_elements(part: bytes, most: int) -> int:
    total, held, record = 0, 0, None

    def count(name: str, attributes: object) -> None:
        nonlocal total, held, record
        name = name.rpartition(":")[2]
        record = record if total else _RECORD_OF.get(name)
        total, held = total + 1, 0 if name == record else held + 1
        if total > most or held > MOST_HELD_AT_ONCE:
            raise too_many_cells()

    def refuse_entities(*declaration: object) -> None:
        raise ValueError("No spreadsheet declares entities, which can multiply its size.")

    parser = expat.ParserCreate()
    parser.StartElementHandler, parser.EntityDeclHandler = count, refuse_entities
    with suppress(expat.ExpatError):  # a picture, or damage that openpyxl will meet too
        parser.Parse(part, True)
    return total
