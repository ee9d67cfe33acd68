"""Take what a chain, a group or a chord sends as one whole.

Celery's own code still unrolls it, merges the arguments and makes the result that the caller gets.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import cache, wraps
from typing import Any

from celery import Signature, chord, group
from celery.result import GroupResult

from leveling.backends.celery import attempt
from leveling.backends.celery.diverting import diverting
from leveling.backends.celery.message import encode
from leveling.backends.celery.outgoing import Chord, Outgoing, collecting, members_of
from leveling.backends.celery.task import Unsupported, is_ours, takes_whole

ONLY_SOME = (
    "Leveling does not support a chord whose header is partly on Celery's broker: "
    "give the task {!r} Leveling's base class too."
)


@cache
def install() -> None:
    """On the classes, since a project makes its canvases with no app. Other tasks pass through."""
    # The class of `a | b`, from which `celery.chain` derives.
    chain = Signature.TYPES["chain"]
    for name, kind, method in (("chain", chain, "run"), ("group", group, "apply_async")):
        setattr(kind, method, _as_a_whole(name, getattr(kind, method)))
    chord.run = _as_a_chord(chord.run)  # type: ignore[method-assign]


def _as_a_whole(name: str, celerys_own: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(celerys_own)
    def send(canvas: Any, *args: Any, **options: Any) -> Any:
        if canvas.app.conf.task_always_eager:
            # Its tasks run inside this call, and what they send is not part of it.
            return celerys_own(canvas, *args, **options)
        with collecting() as sent:
            result = celerys_own(canvas, *args, **options)
        if sent:
            attempt.submit(Outgoing(members_of(sent), options, name, str(result.id)))
        return result

    return send


def _as_a_chord(celerys_own: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(celerys_own)
    def send(canvas: Any, header: Any, body: Any, *args: Any, **options: Any) -> Any:
        app, joins = canvas.app, []
        if not _is_ours(app, header) or attempt.continues_on_a_celery_worker(app, options):
            return celerys_own(canvas, header, body, *args, **options)

        def note(header_result_args: Any, body: Any, **_: Any) -> None:
            app.backend.ensure_chords_allowed()
            joins.append((_ids(header_result_args[1]), encode(body)))

        with collecting() as sent, diverting(app.backend, apply_chord=note):
            result = celerys_own(canvas, header, body, *args, **options)
        members = members_of(sent)
        # With an empty header there is nothing to join, and the body has been sent.
        if joins and members:
            members = [Chord(members, *joins[0])]
        if members:
            attempt.submit(Outgoing(members, options, "chord", str(result.id)))
        return result

    return send


def _ids(results: Any) -> list[Any]:
    return [_ids(each) if isinstance(each, GroupResult) else str(each.id) for each in results]


def _is_ours(app: Any, header: Any) -> bool:
    if takes_whole(app):
        return True
    names = set(_task_names(header))
    others = {name for name in names if not (name in app.tasks and is_ours(app.tasks[name]))}
    if others and others != names:
        raise Unsupported(ONLY_SOME.format(min(others)))
    return bool(names) and not others


def _task_names(signature: Mapping[str, Any]) -> Iterator[str]:
    kind, parts = signature.get("subtask_type"), signature["kwargs"]
    if kind not in ("chain", "group", "chord"):
        yield signature["task"]
        return
    inner = parts["header"] if kind == "chord" else parts["tasks"]
    for each in [inner] if isinstance(inner, Mapping) else inner:
        yield from _task_names(each)
    if kind == "chord" and parts["body"]:
        yield from _task_names(parts["body"])
