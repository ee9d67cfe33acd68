"""Stands in for an app's `send_task`, through which every call of a task goes."""

from collections.abc import Callable
from datetime import timedelta
from functools import cache
from numbers import Real
from typing import Any

from celery.exceptions import NotRegistered
from kombu import Connection, Producer

from leveling.api import Command
from leveling.backends.celery import attempt, support
from leveling.backends.celery.canvas import ONLY_SOME
from leveling.backends.celery.catalogue import Catalogue
from leveling.backends.celery.message import Message, encode_body, encode_headers, moment
from leveling.backends.celery.outgoing import Call, Outgoing
from leveling.backends.celery.task import Unsupported, is_ours, takes_whole
from leveling.db import clock


def send_task(
    catalogue: Catalogue,
    celerys_own: Callable[..., Any],
    name: str,
    args: Any = None,
    kwargs: Any = None,
    countdown: float | None = None,
    eta: Any = None,
    task_id: str | None = None,
    **options: Any,
) -> Any:
    app = catalogue.app
    options |= {"countdown": countdown, "eta": eta, "task_id": task_id}
    task = options.get("task_type") or app.tasks.get(name)
    if task is None and takes_whole(app):
        raise NotRegistered(name)
    if task is None or not (is_ours(task) or _ends_our_replacement(task)):
        _check_it_may_leave(name, options)
        return celerys_own(name, args, kwargs, **options)
    if attempt.continues_on_a_celery_worker(app, options):
        return celerys_own(name, args, kwargs, **options)
    try:
        route = _route(task, args, kwargs, options)
        support.check_call(task, route)
        command = catalogue.command_for(task, route)
    except Unsupported as what:
        raise Unsupported(f"Task {name!r}: Leveling does not support {what}.") from None
    _count_from_the_database_clock(options)
    options |= {"queue": route["queue"], "priority": route.get("priority")}
    producer = OutboxProducer(catalogue, task, command, options)
    return celerys_own(name, args, kwargs, **options | {"producer": producer})


def _ends_our_replacement(task: Any) -> bool:
    """Celery adds this task to a group that replaces another. No project can give it our class."""
    return task.name == "celery.accumulate" and not attempt.on_a_celery_worker(task.app)


def _check_it_may_leave(name: str, options: dict[str, Any]) -> None:
    running = attempt.current.get()
    place = running.message.place if running else None
    if place and place.in_header and (options.get("chord") or options.get("chain")):
        raise Unsupported(ONLY_SOME.format(name))


def _route(task: Any, args: Any, kwargs: Any, options: dict[str, Any]) -> dict[str, Any]:
    """The call's options, over those of the task and of `task_routes`."""
    app, keys = task.app, ("queue", "exchange", "routing_key", "priority", "serializer")
    given = {key: getattr(task, key, None) for key in keys} | options
    router = options.get("router") or app.amqp.router
    route = router.route(given, options.get("route_name") or task.name, args, kwargs, task)
    if app.conf.task_inherit_parent_priority and (parent := app.current_worker_task):
        route.setdefault("priority", (parent.request.delivery_info or {}).get("priority"))
    return route


def _count_from_the_database_clock(options: dict[str, Any]) -> None:
    for span, time in (("countdown", "eta"), ("expires", "expires")):
        if options.get(span) and isinstance(options[span], Real):
            options[time] = clock.read() + timedelta(seconds=options.pop(span))


class OutboxProducer(Producer):
    """Takes the message that Celery has built, between its two signals of publishing."""

    def __init__(
        self, catalogue: Catalogue, task: Any, command: Command[Message], options: dict[str, Any]
    ) -> None:
        super().__init__(_unused_connection(), auto_declare=False)
        self.catalogue = catalogue
        self.task = task
        self.command = command
        self.options = options

    def publish(self, body: Any, *, headers: Any, **properties: Any) -> None:  # type: ignore[override]
        if "task" not in headers:
            # The event of `task_send_sent_event`, about which a system check warns.
            return
        message = Message(
            task=self.task.name,
            id=str(headers["id"]),
            body=encode_body(body),
            headers=encode_headers(self.task.name, str(headers["id"]), headers),
            queue=self.options["queue"].name,
            priority=properties.get("priority"),
            module=self.task.__module__,
        )
        at = moment(self.task.app, headers["eta"])
        command = self.catalogue.keeping_secrets(self.command, message.body)
        attempt.submit(Outgoing([Call(command, message, at)], self.options))


@cache
def _unused_connection() -> Connection:
    return Connection("memory://localhost/")
