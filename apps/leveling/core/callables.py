"""Run an author's function to its end. Calling a coroutine or generator function runs nothing."""

import inspect
from collections.abc import Awaitable, Callable, Iterator
from typing import Any

from asgiref.sync import async_to_sync

from leveling.core.outcomes import HandlerError

# Asking whether these can be awaited would cost more than a quick job.
_PLAIN = frozenset({type(None), bool, int, float, str, list, dict})


def faults(role: str, function: object, *, awaited: bool) -> Iterator[str]:
    """What can be seen to be wrong before it is called."""
    if inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function):
        yield f"{role} must not be a generator: use `return`, not `yield`"
    elif inspect.iscoroutinefunction(function) and not awaited:
        yield f"{role} runs in a transaction, so it cannot be `async def`"


def run(function: Callable[..., Any], *arguments: Any) -> Any:
    """For a function that runs in a transaction, where nothing can be awaited."""
    return _finished(function(*arguments))


def run_or_await(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    while type(result) not in _PLAIN and inspect.isawaitable(result):
        result = async_to_sync(_await)(result)
    return _finished(result)


async def awaited(function: Callable[..., Any], *arguments: Any) -> Any:
    result = function(*arguments)
    while type(result) not in _PLAIN and inspect.isawaitable(result):
        result = await result
    return _finished(result)


async def _await(awaitable: Awaitable[Any]) -> Any:
    return await awaitable


def _finished(result: Any) -> Any:
    if type(result) in _PLAIN:
        return result
    if inspect.isawaitable(result) or inspect.isasyncgen(result):
        if inspect.iscoroutine(result):
            result.close()
        raise HandlerError(f"the {type(result).__name__} that it returned cannot be awaited here")
    return list(result) if inspect.isgenerator(result) else result
