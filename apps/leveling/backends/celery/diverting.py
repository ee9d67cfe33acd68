"""Stand in for a method of one of Celery's objects, unseen by other threads that share it."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from types import MappingProxyType
from typing import Any

_stand_ins: ContextVar[Mapping[tuple[int, str], Callable[..., Any]]] = ContextVar(
    "stand_ins", default=MappingProxyType({})
)


@contextmanager
def diverting(target: Any, **stand_ins: Callable[..., Any]) -> Iterator[None]:
    for name in stand_ins:
        if getattr(own := getattr(target, name), "func", None) is not _call:
            setattr(target, name, partial(_call, (id(target), name), own))
    added = {(id(target), name): stand_in for name, stand_in in stand_ins.items()}
    token = _stand_ins.set({**_stand_ins.get(), **added})
    try:
        yield
    finally:
        _stand_ins.reset(token)


def do_nothing(*_: Any, **__: Any) -> None:
    pass


def _call(method: tuple[int, str], own: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    return _stand_ins.get().get(method, own)(*args, **options)
