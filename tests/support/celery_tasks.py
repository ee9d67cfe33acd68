"""The same tasks on stock Celery and on Leveling."""

import socket
from contextlib import suppress
from datetime import timedelta
from queue import Empty

from celery import Celery, signals
from celery.app.trace import build_tracer
from celery.worker import state
from celery.worker.request import Request

from leveling.backends.celery.adoption import adopt

OURS = "leveling.backends.celery.Task"


def add(a, b):
    return a + b


def total(numbers):
    return sum(numbers)


def fail(*_):
    raise KeyError("no")


def make_app(task_cls=OURS, **settings):
    app = Celery("shop", broker="memory://", task_cls=task_cls, fixups=[], set_as_current=False)
    app.conf.update({"result_backend": "django-db", "broker_write_url": "memory://"} | settings)
    return app


class Side:
    def __init__(self, app):
        self.app = app

    def task(self, function=None, **options):
        declare = self.app.task(shared=False, **options)
        if function is None:
            return declare
        # Celery compiles a header with the function's name, which `<lambda>` cannot be.
        function.__name__ = function.__name__.strip("<>").replace("lambda", "unnamed")
        return declare(function)

    def start(self):
        self.app.finalize()
        self.app.set_current()


class Ours(Side):
    def __init__(self, clock, task_cls=OURS):
        super().__init__(make_app(task_cls))
        self.clock = clock

    def start(self):
        super().start()
        adopt(self.app)

    def work(self):
        """Run all that has been sent, however long it waits."""
        self.clock.run_for(timedelta(hours=1), schedules=False)


class Stock(Side):
    """Celery's own messages, requests and tracer, with no pool and no waiting for an `eta`."""

    def __init__(self):
        super().__init__(make_app(None))

    def work(self):
        with self.app.connection_for_write() as connection, suppress(Empty):
            queue = connection.SimpleQueue(self.app.amqp.default_queue, no_ack=True)
            while True:
                request = Request(queue.get_nowait(), app=self.app, hostname=socket.gethostname())
                if not request.revoked():
                    self._trace(request)

    def _trace(self, request):
        *_, canvas = request.message.payload
        tracer = build_tracer(request.name, request.task, app=self.app)
        tracer(request.id, request.args, request.kwargs, request.request_dict | canvas)


def revoke(side, result):
    if isinstance(side, Stock):
        state.revoked.add(result.id)
    else:
        result.revoke()


def hear(request, *names):
    """Returns the list to which each of these signals adds its name."""
    heard = []
    for name in names:

        def receiver(name=name, **_):
            heard.append(name)

        getattr(signals, name).connect(receiver, weak=False)
        request.addfinalizer(lambda n=name, r=receiver: getattr(signals, n).disconnect(r))
    return heard
