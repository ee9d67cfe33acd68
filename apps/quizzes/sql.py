"""The hot paths pass a whole batch as one parameter, which is far cheaper than adapting rows."""

from collections.abc import Iterable

from pydantic_core import to_json


def id_array(ids: Iterable[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"


def as_json(value: object) -> str:
    return to_json(value).decode()
