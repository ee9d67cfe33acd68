"""The hot paths pass a whole batch as one parameter, which is far cheaper than adapting rows."""

from collections.abc import Iterable
from typing import Any

from django.db import connection
from pydantic_core import to_json


def run(statement: str, **parameters: Any) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, parameters)
        return cursor.fetchall() if cursor.description else []


def id_array(ids: Iterable[int]) -> str:
    return "{" + ",".join(map(str, ids)) + "}"


def as_json(value: object) -> str:
    return to_json(value).decode()
