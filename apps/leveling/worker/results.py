import re
from typing import Any

from pydantic_core import to_json

_ESCAPED_NUL = re.compile(r"(?<!\\)((?:\\\\)*)\\u0000")


def storable(result: Any) -> str:
    """A handler's result as JSON that PostgreSQL takes: no result may undo the work behind it."""
    stored = to_json(result, serialize_unknown=True, inf_nan_mode="null", bytes_mode="base64")
    text = stored.decode()
    return _ESCAPED_NUL.sub(r"\1\\ufffd", text) if "\\u0000" in text else text
