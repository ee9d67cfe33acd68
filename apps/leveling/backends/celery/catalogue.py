"""The commands that carry an app's tasks."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import timedelta
from functools import lru_cache, partial
from typing import Any

from celery import Celery
from celery.utils.time import rate

from leveling.api import Command
from leveling.backends.celery import execution
from leveling.backends.celery.message import Message, encode
from leveling.backends.celery.routing import Destination, destination_of, usual_route, valid_name
from leveling.backends.celery.task import Unsupported, takes_whole
from leveling.core import registry
from leveling.core.declaration import Declaration
from leveling.core.dependency import Dependency
from leveling.core.states import Priority

LONGEST_RUN = timedelta(days=7)
"""Celery sets no limit of its own, and a command needs one."""

OWN_OPTIONS = {
    *("owner", "objective", "depth", "depth_after", "max_backlog"),
    *("attempts", "retention", "secret"),
}
"""The options of a command that a task may set, in its attribute `leveling`."""

_DEFAULTS: dict[str, Any] = {"owner": "operator", "attempts": 3, "time_limit": LONGEST_RUN}


class Catalogue:
    """Each task has a command. A call that does not fit it goes by a shared one."""

    def __init__(self, app: Celery) -> None:
        self.app = app
        self.own: dict[str, Command[Message]] = {}
        self.shared: dict[Destination, Command[Message]] = {}
        self._secret_names: list[str] = []
        for priority in Priority:
            self._share(Destination(priority))
        for queue in list(app.amqp.queues.values()) if takes_whole(app) else ():
            self._share(destination_of(app, {"queue": queue}))

    def add(self, task: Any) -> None:
        destination = destination_of(self.app, usual_route(task))
        options = dict(getattr(task, "leveling", {}))
        if unknown := options.keys() - OWN_OPTIONS:
            raise Unsupported(f"{min(unknown)!r} in its `leveling` options")
        if task.time_limit:
            options["time_limit"] = limit = timedelta(seconds=task.time_limit)
            options.setdefault("objective", max(limit, Declaration.objective))
        if per_second := rate(task.rate_limit):
            # The pools set how many run at once, as they do in Celery.
            options["dependency"] = Dependency(valid_name(f"{task.name}.rate"), per_second, 10_000)
        if options.get("secret"):
            self._secret_names.append(encode(task.name))
        self._share(destination)
        self.own[task.name] = self._declare(
            valid_name(task.name), destination, label=task.name, **options
        )

    def command_for(self, task: Any, route: Mapping[str, Any]) -> Command[Message]:
        destination = destination_of(self.app, route)
        limit = timedelta(seconds=route.get("time_limit") or task.time_limit or 0)
        own = self.own.get(task.name)
        if own and own.queue_name == str(destination) and limit <= own.time_limit:
            return own
        if not is_built_in(task) and (rate(task.rate_limit) or hasattr(task, "leveling")):
            how = "another `queue`, `priority` or a longer `time_limit` in one call"
            how = how if own else "being defined after Django has started"
            raise Unsupported(f"{how}, for a task with `rate_limit` or `leveling` options")
        if limit > LONGEST_RUN:
            raise Unsupported(f"a `time_limit` of over {LONGEST_RUN.days} days in one call")
        if destination not in self.shared:
            raise Unsupported(f"the queue {destination.queue!r}, which no route or setting names")
        return self.shared[destination]

    def keeping_secrets(self, command: Command[Message], body: str) -> Command[Message]:
        """A message carries the arguments of its links, of its chain and of its chord's body."""
        return _as_secret(command) if any(name in body for name in self._secret_names) else command

    def names(self) -> list[str]:
        return [command.name for command in (*self.own.values(), *self.shared.values())]

    def _share(self, destination: Destination) -> None:
        if destination not in self.shared:
            name = valid_name(f"celery.queue.{destination}")
            self.shared[destination] = self._declare(name, destination)

    def _declare(self, name: str, destination: Destination, **options: Any) -> Command[Message]:
        command = Command(
            name=name,
            handler=partial(execution.run, self.app),
            schema=Message,
            repeatable=True,
            single_threaded=True,
            **destination._asdict(),
            **_DEFAULTS | options,
        )
        registry.register(command)
        return command


def is_built_in(task: Any) -> bool:
    return task.name.startswith("celery.")


@lru_cache(maxsize=1000)
def _as_secret(command: Command[Message]) -> Command[Message]:
    return replace(command, secret=True)
