"""Declare the commands of a Celery app, and put the outbox in the place of its broker."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NoReturn

from celery import Celery, signals
from django.core import checks
from django.db import connections

from leveling.backends.celery import canvas, revoking, sending, support, workflow
from leveling.backends.celery.beat import Beat
from leveling.backends.celery.catalogue import Catalogue, is_built_in
from leveling.backends.celery.task import Unsupported, adopted_apps, is_ours, takes_whole


def adopt(app: Celery) -> None:
    """Raises Unsupported, naming all that is."""
    faults: list[str] = []
    tasks = [task for task in app.tasks.values() if is_ours(task) and not is_built_in(task)]
    with _noting(faults, "The app"):
        support.check_app(app)
        catalogue, beat = Catalogue(app), Beat(app)
        for task in tasks:
            with _noting(faults, f"Task {task.name!r}"):
                support.check_task(task)
                catalogue.add(task)
        for key, entry in beat.wanted().items():
            with _noting(faults, f"Entry {key!r} of beat_schedule"):
                beat.add(key, entry)
    if faults:
        raise Unsupported("\n".join(faults))
    workflow.declare(app)
    canvas.install()
    _replace_broker(app, catalogue)
    _prepare_pools(app)
    checks.register(partial(support.warnings, app), "leveling")
    adopted_apps.add(app)


def _replace_broker(app: Any, catalogue: Catalogue) -> None:
    # On the app and not in the task class, so that a call by name takes the same way.
    app.send_task = partial(sending.send_task, catalogue, app.send_task)
    control, revoke = app.control, revoking.declare(catalogue)
    control.broadcast = partial(revoking.broadcast, catalogue, revoke, control.broadcast)
    if takes_whole(app):
        control.purge = control.discard_all = _refuse_purge


def _prepare_pools(app: Celery) -> None:
    def make_current(**_: Any) -> None:
        # A pool makes the engine's app the current one, and `shared_task` would follow it.
        app.set_current()
        app.set_default()

    for each in (signals.worker_init, signals.celeryd_after_setup, signals.worker_process_init):
        each.connect(make_current, weak=False)
    signals.worker_before_create_process.connect(_close_connections)


def _close_connections(**_: Any) -> None:
    """A receiver of `worker_ready` may have sent a task, and no child may share its connection."""
    connections.close_all()


def _refuse_purge(*_: Any, **__: Any) -> NoReturn:
    raise Unsupported("Leveling does not support `purge`: use `manage.py cancel`.")


@contextmanager
def _noting(faults: list[str], subject: str) -> Iterator[None]:
    try:
        yield
    except Unsupported as what:
        faults.append(f"{subject}: Leveling does not support {what}.")
