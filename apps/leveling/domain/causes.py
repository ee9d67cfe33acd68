"""Describe a failure without the customer data that error messages tend to quote."""

import re
import traceback
from pathlib import PurePath
from typing import NamedTuple

from leveling.domain.outcomes import Outcome, TimedOut

CAUSE_LENGTH = 200

_PRIVATE = re.compile(r"\S+@\S+|\w+://\S+|[\w-]{32,}|[\x00-\x1f\ud800-\udfff]")
_PAYLOAD_TEXT = re.compile(r'[:\[,]"([^"\\]{4,})"(?!:)')


class Cause(NamedTuple):
    summary: str
    trace: str = ""


def describe(error: BaseException, payload: str = "") -> Cause:
    """An author's reason is kept, scrubbed. Of any other error, only its type and place are."""
    if isinstance(error, Outcome):
        return Cause(_scrub(error.reason, payload), trace(error))
    return Cause("timed out" if isinstance(error, TimedOut) else type(error).__name__, trace(error))


def trace(error: BaseException) -> str:
    lines = []
    link: BaseException | None = error
    for _ in range(5):
        if link is None:
            break
        lines.append(f"{type(link).__module__}.{type(link).__qualname__}")
        for frame, line in reversed(list(traceback.walk_tb(link.__traceback__))[-8:]):
            file = "/".join(PurePath(frame.f_code.co_filename).parts[-2:])
            lines.append(f"  at {file}:{line} in {frame.f_code.co_name}")
        link = link.__cause__ or link.__context__
    return "\n".join(lines)


def _scrub(reason: str, payload: str) -> str:
    reason = reason[:2000]
    for text in _PAYLOAD_TEXT.findall(payload):
        reason = reason.replace(text, "…")
    return _PRIVATE.sub("…", reason)[:CAUSE_LENGTH]
