"""Reads a campaign's list from a CSV file, and leaves out whoever it says does not want mail."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping
from typing import IO, NamedTuple

from pydantic import ValidationError

from leveling.files import Decoded, NotText, decode
from orders import optouts
from orders.campaigns import consent
from orders.campaigns.consent import Kind, Says
from orders.campaigns.listing import REASON_HEADING, Line, Listing, Question
from orders.campaigns.tables import MAX_BYTES, Table, cell_at, table_in, too_long, unreadable
from orders.models import Shop
from orders.schemas import MAX_RECIPIENTS, RecipientIn

_MOST_QUESTIONS = 10  # about one column
_LONGEST_VALUE = 80


class Cell(NamedTuple):
    column: str
    value: str
    says: Says


def contents(file: IO[bytes]) -> bytes:
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise too_long()
    if not data.strip():
        raise unreadable("The file is empty.")
    return data


def read(
    data: bytes,
    *,
    file_name: str = "",
    encoding: str = "",
    answers: Mapping[str, bool] | None = None,
    shop: Shop | None = None,
) -> Listing:
    """Raises Refused for a file that is no list.

    `answers` say whether to send, by the id of a Question. With a shop, those who opted out
    earlier, or whose address is suppressed, are left out too.
    """
    decoded = _decode(data, encoding)
    table, listing = table_in(decoded.text), Listing(decoded.encoding, decoded.guessed)
    cells = _read_lines(table, listing)
    if status := consent.status_in_file_name(file_name):
        for line in listing.lines:
            line.reason, line.is_error = f"The file's name says “{status}”.", False
    else:
        _apply_consent(listing, cells, answers or {})
    _leave_out_repeats(listing)
    if shop:
        addresses = [line.email for line in listing.recipients]
        opted_out = optouts.among(shop, addresses, agreed=listing.agreed)
        suppressed = optouts.suppressed(shop, addresses)
        for line in listing.recipients:
            line.reason = opted_out.get(line.email.lower()) or suppressed.get(line.email, "")
    return listing


def answers_from(send_to: list[str], leave_out: list[str]) -> dict[str, bool]:
    return dict.fromkeys(send_to, True) | dict.fromkeys(leave_out, False)


def _decode(data: bytes, encoding: str) -> Decoded:
    try:
        return decode(data, encoding)
    except NotText as error:
        if data.startswith(b"PK"):
            advice = "This is a ZIP archive or a workbook. Unpack it, or open it."
        else:
            advice = f"{error} Choose its encoding, or open it."
        raise unreadable(f"{advice} Save the list as CSV (UTF-8).") from None


def _read_lines(table: Table, listing: Listing) -> list[list[Cell]]:
    """Fill in the listing's lines, and return what each of them says about consent."""
    personal = {index for indexes in table.columns.values() for index in indexes}
    kinds = {i: consent.kind_of(text) for i, text in enumerate(table.headings) if i not in personal}
    named = [i for i, kind in kinds.items() if kind not in {Kind.OTHER, Kind.UNRELATED}]
    names = dict(enumerate(map(_tidy, table.headings)))
    cells, filled = [], set()
    for number, row in table.rows():
        if len(listing.lines) == MAX_RECIPIENTS:
            raise too_long()
        listing.lines.append(_line(number, row, table))
        said, columns = [], named
        if consent.may_hide_a_refusal(row):
            others = (i for i in range(len(row)) if kinds.get(i, Kind.OTHER) is Kind.OTHER)
            columns = [*named, *(i for i in others if i not in personal)]
        for index in columns:
            value = _tidy(cell_at(row, index)[:200])
            column = names.get(index) or f"number {index + 1}"
            says = consent.says(kinds.get(index, Kind.OTHER), value)
            if says is not Says.NOTHING:
                said.append(Cell(column, " ".join(value.split())[:_LONGEST_VALUE], says))
            if value:
                filled.add(column)
        cells.append(said)
    # A column that is empty from top to bottom is no refusal by everyone.
    empty = {names[i]: kinds[i] for i in named if names[i] not in filled}
    listing.consent_columns = [
        names[i]
        for i in named
        if kinds[i] is not Kind.ABOUT_MAIL and empty.get(names[i]) is not Kind.OPT_IN
    ]
    return [
        [
            cell._replace(says=Says.UNCLEAR_ALONE) if cell.column in empty else cell
            for cell in said
            if empty.get(cell.column) is not Kind.OPT_IN
        ]
        for said in cells
    ]


def _line(number: int, row: list[str], table: Table) -> Line:
    cells = {
        role: _tidy(next(filter(None, (cell_at(row, index) for index in indexes)), ""))
        for role, indexes in table.columns.items()
    }
    name, email = _person(cells)
    try:
        recipient = RecipientIn(email=email, name=name)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = fault["msg"].removeprefix("Value error, ")
        what = "The name is not valid." if fault["loc"] == ("name",) else "Not a valid address."
        reason = f"{what} {cause}"[:200] if email else "There is no address."
        return Line(number, email[:254], name[:200], reason=reason, is_error=True)
    return Line(number, recipient.email, recipient.name, recipient)


def _person(cells: dict[str, str]) -> tuple[str, str]:
    """A row's name and address. The address may bring the name, as in Ada <ada@example.com>."""
    plain, email = cells.get("name", ""), cells.get("email", "")
    first = cells.get("first", plain if "last" in cells else "")
    name = cells.get("full") or f"{first} {cells.get('last', plain)}".strip() or plain
    if email.endswith(">") and email.count("@") == 1:
        shown, _, email = email[:-1].rpartition("<")
        name = name or shown.strip(' "')
    return name, email


def _tidy(cell: str) -> str:
    # Normalising is quadratic in a run of accents, and a cell this long is refused anyway.
    return unicodedata.normalize("NFC", cell) if len(cell) < 500 else cell


def _apply_consent(listing: Listing, cells: list[list[Cell]], answers: Mapping[str, bool]) -> None:
    """A person may be on several lines. A no on any of them counts for all."""
    people: dict[str | int, list[tuple[Line, Cell]]] = defaultdict(list)
    for line, said in zip(listing.lines, cells, strict=True):
        for cell in said:
            people[_identity(line)].append((line, cell))
    refusals: dict[str | int, tuple[Line, str]] = {}
    unclear: list[tuple[Line, Cell]] = []
    for person, said_of_them in people.items():
        agreed = {cell.column for _, cell in said_of_them if cell.says is Says.YES}
        if against := [(line, cell) for line, cell in said_of_them if _refuses(cell, agreed)]:
            line, cell = next((pair for pair in against if pair[1].value), against[0])
            refusals[person] = line, _reason(cell)
        else:
            doubts = {Says.UNCLEAR} if agreed else {Says.UNCLEAR, Says.UNCLEAR_ALONE}
            unclear += [(at, c) for at, c in said_of_them if c.says in doubts and at.recipient]
    for (line, cell), question in zip(unclear, _ask(listing, unclear, answers), strict=True):
        if not question.answer:
            undecided = " It is not clear what that means." if question.answer is None else ""
            refusals.setdefault(_identity(line), (line, _reason(cell) + undecided))
    for line in listing.lines:
        if refusal := refusals.get(_identity(line)):
            source, reason = refusal
            line.reason = reason if source is line else f"On line {source.number}: {reason}"
            line.is_error = False
    for person, said_of_them in people.items():
        if isinstance(person, str):
            if any(c.says is Says.NO and c.column != REASON_HEADING for _, c in said_of_them):
                listing.refused.add(person)
            elif person not in refusals and any(_agrees(cell) for _, cell in said_of_them):
                listing.agreed.add(person)


def _agrees(cell: Cell) -> bool:
    return cell.says is Says.YES and consent.names_consent(cell.column, cell.value)


def _refuses(cell: Cell, agreed: set[str]) -> bool:
    """`agreed` names the columns that say yes for the same person."""
    if cell.says is Says.NO_AGREEMENT:
        return cell.column not in agreed
    return cell.says is Says.NO or (cell.says is Says.NO_OPT_IN and not agreed)


def _ask(
    listing: Listing, unclear: list[tuple[Line, Cell]], answers: Mapping[str, bool]
) -> list[Question]:
    """Add the listing's questions, and return the one that covers each unclear cell."""
    values = defaultdict(set)
    for _, cell in unclear:
        values[cell.column].add(cell.value)
    questions: dict[tuple[str, str], Question] = {}
    covering = []
    for line, (column, value, _) in unclear:
        key = column, value if len(values[column]) <= _MOST_QUESTIONS else "*"
        question = questions.setdefault(key, Question(*key, line.number))
        question.count += 1
        question.answer = answers.get(question.id, answers.get(f"{column}=*"))
        covering.append(question)
    listing.questions = list(questions.values())
    return covering


def _reason(cell: Cell) -> str:
    if cell.value:
        return f"The column “{cell.column}” says “{cell.value}”."
    return f"The column “{cell.column}” is empty, so no agreement is recorded."


def _identity(line: Line) -> str | int:
    return line.email.lower() if "@" in line.email else line.number


def _leave_out_repeats(listing: Listing) -> None:
    first: dict[str, int] = {}
    for line in listing.recipients:
        if (number := first.setdefault(line.email.lower(), line.number)) != line.number:
            line.reason = f"The same address is on line {number}, and gets one mail."
