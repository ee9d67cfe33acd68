"""Commands that a test declares for itself, and ways to look at their work."""

import threading
from concurrent.futures import ThreadPoolExecutor

from django.contrib.auth.models import Group
from django.db import connection
from pydantic import BaseModel

from leveling import Dependency, Job, Submission, batch_command, command
from leveling.models import Operation
from leveling.relay import selection

provider = Dependency("provider", concurrency=4)


class Note(BaseModel):
    text: str = ""
    line: str = ""


def write(job):
    """A database effect that shows how often it was committed."""
    done = Group.objects.filter(name__startswith=f"{job.key}#").count()
    Group.objects.create(name=f"{job.key}#{done + 1}")


def written():
    return [
        name.split("#")[0] for name in Group.objects.order_by("pk").values_list("name", flat=True)
    ]


def declare(handler=write, name="test.single", **options):
    def handle(job: Job[Note]):
        return handler(job)

    return command(name, owner="tests", **options)(handle)


def declare_batch(handler=write, name="test.batch", **options):
    def handle(jobs: list[Job[Note]]):
        for job in jobs:
            handler(job)

    return batch_command(name, owner="tests", **options)(handle)


def declare_call(handler, name="test.call", dependency=provider, **options):
    return declare(handler, name, dependency=dependency, **options)


def declare_batch_call(handler, name="test.batch_call", dependency=provider, **options):
    def handle(jobs: list[Job[Note]]):
        return handler(jobs)

    return batch_command(name, owner="tests", dependency=dependency, **options)(handle)


def raising(error):
    def handler(job):
        raise error

    return handler


def submit(declared, *keys, tenant="", reference="", **payload):
    """Returns the operation ids, or the id if there is one key."""
    receipts = declared.submit_many(Submission(Note(**payload), k, tenant, reference) for k in keys)
    ids = [receipt.operation_id for receipt in receipts]
    return ids[0] if len(ids) == 1 else ids


def operation(id):
    return Operation.objects.select_related("entry").get(pk=id)


def status(id):
    return operation(id).status


def send(declared, size=200):
    """Dispatch one message's worth, as the relay does, and return the epochs."""
    return list(selection.take(declared.name, size).sizes)


def in_thread(function):
    """Start a function with a database connection of its own. Returns a future."""

    def run():
        try:
            return function()
        finally:
            connection.close()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(run)
    pool.shutdown(wait=False)
    return future


def at_once(*functions):
    barrier = threading.Barrier(len(functions))
    futures = [in_thread(lambda f=f: (barrier.wait(), f())[1]) for f in functions]
    return [future.result(60) for future in futures]


def someone_waits_for_a_lock():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]


def outbox_rows_read():
    """So far in this transaction."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables
               WHERE relname = 'leveling_outbox'"""
        )
        return cursor.fetchone()[0]
