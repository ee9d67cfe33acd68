"""Who on a list gets the campaign, and who does not and why."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from orders.campaigns.tables import unreadable
from orders.schemas import RecipientIn

# What Central European and Baltic letters look like when they are read as Windows-1252.
_MISREAD = re.compile("[¡¢£¥¯±²³¶¹¼¾¿]")
_MOST_NAMED = 5

REASON_HEADING = "do not send, reason"
"""Of the preview's download. It keeps those people out, should that file itself be sent to."""


@dataclass(slots=True)
class Line:
    number: int
    email: str
    name: str
    recipient: RecipientIn | None = None  # None if the address or the name is not valid
    reason: str = ""  # why it is left out. It never quotes the address, which erasure must reach.
    is_error: bool = False  # it is left out only for being invalid


@dataclass
class Question:
    """A value that may be a refusal, and could not be read."""

    column: str
    value: str  # "*" for all of the column's unknown values, when there are many
    first_line: int
    count: int = 0
    answer: bool | None = None  # whether to send

    @property
    def id(self) -> str:
        return f"{self.column}={self.value}"

    def __str__(self) -> str:
        said = {"": "is empty", "*": "has unknown values"}.get(self.value, f"says “{self.value}”")
        others = f" and {self.count - 1:,} more" if self.count > 1 else ""
        return f"The column “{self.column}” {said} on line {self.first_line}{others}."


@dataclass
class Listing:
    encoding: str
    guessed: bool
    lines: list[Line] = field(default_factory=list)
    consent_columns: list[str] = field(default_factory=list)
    questions: list[Question] = field(default_factory=list)
    # The addresses, in lower case, of which the file plainly says so. They outlast the campaign.
    refused: set[str] = field(default_factory=set)
    agreed: set[str] = field(default_factory=set)

    @property
    def recipients(self) -> list[Line]:
        return [line for line in self.lines if not line.reason]

    @property
    def left_out(self) -> list[Line]:
        return [line for line in self.lines if line.reason]

    @property
    def errors(self) -> list[str]:
        return [
            f"Line {line.number}, {line.email[:80]!r}: {line.reason}"
            if line.email
            else f"Line {line.number} has no address."
            for line in self.lines
            if line.is_error
        ]

    @property
    def warnings(self) -> list[str]:
        if not self.guessed:
            return []
        names = [line.name for line in self.lines if not line.name.isascii()][:_MOST_NAMED]
        check = f" Check these names: {', '.join(names)}." if names else ""
        return [f"The file does not say what its encoding is. {self.encoding} is a guess.{check}"]

    @property
    def open_questions(self) -> list[Question]:
        return [question for question in self.questions if question.answer is None]

    def summary(self) -> dict[str, Any]:
        return {
            "recipients": [{"email": line.email, "name": line.name} for line in self.recipients],
            "left_out": [{"line": line.number, "reason": line.reason} for line in self.left_out],
            "warnings": self.warnings,
        }

    def check_questions(self, how_to_answer: str) -> None:
        """Raises Refused. `how_to_answer` has {} where a question's id goes."""
        if asked := self.open_questions[:_MOST_NAMED]:
            advice = how_to_answer.format(asked[0].id)
            doubt = "It is not clear whether these people agreed to marketing mail."
            raise unreadable(" ".join([*map(str, asked), doubt, advice]))

    def check(self, *, skip_invalid: bool) -> None:
        """Raises Refused if the campaign must not be sent yet."""
        if objections := list(self.objections(skip_invalid=skip_invalid)):
            raise unreadable(" ".join(objections))

    def objections(self, *, skip_invalid: bool) -> Iterator[str]:
        recipients, errors = self.recipients, self.errors
        if self.open_questions:
            yield "Say whether to send to the people whose consent could not be read."
        elif not any(line.recipient for line in self.lines):
            yield "The file lists no valid address."
        elif not recipients:
            yield "Everyone in the file is left out, so there is nobody to send to."
        if errors and not skip_invalid:
            more = len(errors) - _MOST_NAMED
            yield " ".join(errors[:_MOST_NAMED]) + (f" And {more:,} more." if more > 0 else "")
        garbled = (line for line in recipients if self.guessed and _MISREAD.search(line.name))
        if line := next(garbled, None):
            yield f"Line {line.number} reads as “{line.name}”. Choose the file's encoding."
