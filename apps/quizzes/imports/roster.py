"""Read a roster into plain entries. Nothing here touches the database."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import IO

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from .files import Note, Unreadable, read_at_most
from .headings import field_of, headings_in
from .tables import HEADER_WITHIN, Table, tables_in

LARGEST_MEGABYTES = 20
MOST_ERRORS = 100

_LONGEST = {"id": 100, "first_name": 150, "last_name": 150, "class": 100, "email": 254}
_LABELS = {
    "id": gettext_lazy("ID"),
    "first_name": gettext_lazy("First name"),
    "last_name": gettext_lazy("Last name"),
    "class": gettext_lazy("Class"),
    "email": gettext_lazy("Email"),
}
_KEPT_AS_TEXT = re.compile(r'="(.*)"')
_INVISIBLE = re.compile("[\u200b\u200e\u200f\u2060\ufeff]")
_MANGLED = re.compile(r"[0-9]([.,][0-9]+)?E\+[0-9]+|#[A-Z/0]+[!?]|#N/A")
_GARBLED = re.compile("[\x00-\x1f\x7f-\x9f\ufffd‚ƒ„†‡ˆ‰‹•]|Ã[\xa1-\xbf]")


@dataclass(frozen=True, slots=True)
class Entry:
    id: str
    first_name: str
    last_name: str
    class_name: str
    email: str | None  # None where the file has no such column
    line: int = field(compare=False)


@dataclass
class Roster:
    pupils: dict[str, Entry] = field(default_factory=dict)
    errors: list[Note] = field(default_factory=list)


def read_roster(file: IO[bytes], default_class: str = "") -> Roster:
    roster = Roster()
    try:
        tables = tables_in(read_at_most(file, LARGEST_MEGABYTES), headings_in)
        headed = [(table, top) for table in tables if (top := _header_index(table)) is not None]
        if not headed:
            raise Unreadable(_("No header row: expected ID, First name, Last name and Class."))
        for table, top in headed:
            _read_table(table, top, default_class, roster)
        if not roster.pupils and not roster.errors:
            raise Unreadable(_("There is no pupil under the header row."))
    except Unreadable as error:
        roster.errors.append(error.note)
    return roster


def _header_index(table: Table) -> int | None:
    counts = [headings_in(cells) for _line, cells in table.rows[:HEADER_WITHIN]]
    return counts.index(max(counts)) if max(counts, default=0) >= 2 else None


def _read_table(table: Table, top: int, default_class: str, roster: Roster) -> None:
    def refuse(line: int, error: ValueError) -> None:
        roster.errors.append(Note(line, f"{table.name}: {error}" if table.name else str(error)))
        if len(roster.errors) >= MOST_ERRORS:
            raise Unreadable(_("Too many errors: the rest was not read."), line)

    line, header = table.rows[top]
    try:
        columns = _columns(header, default_class)
    except ValueError as error:
        return refuse(line, error)
    for line, cells in table.rows[top + 1 :]:
        if cells == header or not "".join(cells).strip():
            continue
        try:
            if any(cell.strip() for cell in cells[len(header) :]):
                raise ValueError(_("This row has more cells than the header."))
            entry = _entry(line, cells, columns, default_class)
            if (first := roster.pupils.setdefault(entry.id, entry)) != entry:
                message = _("ID %(id)s is also on line %(line)d, with other details.")
                raise ValueError(message % {"id": entry.id, "line": first.line})
        except ValueError as error:
            refuse(line, error)
    return None


def _columns(header: list[str], default_class: str) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, heading in enumerate(header):
        if (name := field_of(heading)) and columns.setdefault(name, index) != index:
            message = _("The columns “%(one)s” and “%(other)s” mean the same. Keep one.")
            raise ValueError(message % {"one": header[columns[name]], "other": heading})
    needed = ["id", "first_name", "last_name", *([] if default_class else ["class"])]
    if missing := [str(_LABELS[name]) for name in needed if name not in columns]:
        raise ValueError(_("Missing column: %(names)s.") % {"names": ", ".join(missing)})
    return columns


def _entry(line: int, cells: list[str], columns: dict[str, int], default_class: str) -> Entry:
    values = {
        name: _value(name, cells[index] if index < len(cells) else "")
        for name, index in columns.items()
    }
    values["class"] = values.get("class") or _value("class", default_class)
    for name in ("id", "class", "first_name" if values["first_name"] else "last_name"):
        if not values[name]:
            raise ValueError(_("“%(column)s” is empty.") % {"column": _LABELS[name]})
    if email := values.get("email"):
        try:
            validate_email(email)
        except ValidationError:
            raise ValueError(_("“%(text)s” is not an email address.") % {"text": email}) from None
    return Entry(
        values["id"], values["first_name"], values["last_name"], values["class"], email, line
    )


def _value(name: str, cell: str) -> str:
    text = " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", cell)).split())
    if kept := _KEPT_AS_TEXT.fullmatch(text):
        text = kept[1]
    if len(text) > _LONGEST[name]:
        message = _("“%(column)s” is longer than %(n)d characters.")
    elif _MANGLED.fullmatch(text):
        message = _("Excel turned “%(column)s” into %(text)s. Format the column as text.")
    elif _GARBLED.search(text):
        message = _("The accents in “%(text)s” are garbled. Save the file as CSV UTF-8 or XLSX.")
    else:
        return text
    raise ValueError(message % {"column": _LABELS[name], "n": _LONGEST[name], "text": text})
