"""Many calls at once in one process: in threads, and on its event loop."""

import asyncio
import threading
from datetime import timedelta

import pytest
from asgiref.sync import sync_to_async
from django.contrib.auth.models import Group
from django.db import connection

from leveling import Dependency, Job, Reject, Status, command, query
from leveling.models import Failure, Operation
from leveling.testing import Unlimited, drain
from leveling.worker import call_connections, runners
from leveling.worker.calls import Stuck
from leveling.worker.execution import execute
from tests.support import wait_until
from tests.support.commands import Note, declare_call, operation, send, status, submit
from tests.support.fleet import warm_up

pytestmark = pytest.mark.django_db

wide = Dependency("wide", concurrency=1000)


@pytest.fixture(autouse=True)
def fresh_threads():
    yield
    runners.close_threads()


def declare_async(handler, dependency=wide, **options):
    async def handle(job: Job[Note]):
        return await handler(job)

    return command("test.async", owner="tests", dependency=dependency, **options)(handle)


def run(declared, count, *permits):
    submit(declared, *map(str, range(count)))
    execute(declared.name, *send(declared, count), *permits)


def other_connections():
    others = (
        "datname = current_database() AND pid <> pg_backend_pid() AND query LIKE '%%auth_group%%'"
    )
    return len(query(f"SELECT pid FROM pg_stat_activity WHERE {others}"))


def succeeded():
    return Operation.objects.filter(ending=Status.SUCCEEDED).count()


def test_a_thousand_coroutines_run_at_once_for_a_few_statements(django_assert_max_num_queries):
    everyone = asyncio.Barrier(1000)
    declared = declare_async(lambda job: everyone.wait())
    warm_up(wide)
    submit(declared, *map(str, range(1000)))
    [epoch] = send(declared, 1000)
    with django_assert_max_num_queries(200):
        execute(declared.name, epoch)
    assert succeeded() == 1000


def test_coroutines_keep_to_the_limit_and_each_has_its_own_outcome():
    running, widths = set(), []

    async def handler(job):
        running.add(job.key)
        await asyncio.sleep(0)
        widths.append(len(running))
        running.remove(job.key)
        if error := {"1": Reject("no"), "2": SystemExit(), "3": asyncio.CancelledError()}.get(
            job.key
        ):
            raise error

    warm_up(narrow := Dependency("narrow", concurrency=7))
    run(declare_async(handler, narrow), 50)
    assert (max(widths), succeeded()) == (7, 47)
    failed = Operation.objects.filter(ending="").order_by("key")
    assert [each.status for each in failed] == ["dead", "unknown", "unknown"]


def test_a_client_can_be_kept_between_messages():
    loops = set()

    async def handler(job):
        loops.add(asyncio.get_running_loop())

    declared = declare_async(handler, repeatable=True)
    for key in "ab":
        submit(declared, key)
        drain(twice=True, raise_errors=True)
    assert len(loops) == 1


def test_coroutines_share_a_few_database_connections():
    @sync_to_async
    def handler(job):
        Group.objects.exists()
        return connection.connection.info.backend_pid

    run(declare_async(handler), 100, Unlimited)
    assert succeeded() == 100
    assert len(set(Operation.objects.values_list("result", flat=True))) == 16


def test_a_repeatable_coroutine_is_cancelled_at_its_time_limit():
    brief = timedelta(seconds=0.1)
    declared = declare_async(lambda job: asyncio.Event().wait(), repeatable=True, time_limit=brief)
    id = submit(declared, "a")
    drain()
    assert (operation(id).entry.attempts, Failure.objects.get().cause) == (1, "timed out")


def test_a_guarded_coroutine_that_hangs_ends_its_worker():
    released = asyncio.Event()
    declared = declare_async(lambda job: released.wait(), time_limit=timedelta(seconds=0.1))
    id = submit(declared, "a")
    with pytest.raises(Stuck):
        drain()
    runners.event_loop().loop.call_soon_threadsafe(released.set)
    assert (status(id), operation(id).entry.in_doubt) == (Status.RUNNING, True)


def test_a_call_that_ended_while_its_worker_was_busy_is_not_taken_for_stuck():
    storing, limit = threading.Event(), timedelta(seconds=1)
    declared = declare_call(lambda job: job.key == "0" or storing.wait(30), time_limit=limit)

    @declared.on_success
    def outlast_the_other_call(job, result):
        if not storing.is_set():
            storing.set()
            threading.Event().wait()

    run(declared, 2, Unlimited)
    assert (succeeded(), Failure.objects.get().cause) == (1, "timed out")


@pytest.mark.parametrize(("queries", "threads"), [(False, 64), (True, 16)])
def test_only_a_handler_that_seldom_queries_gets_many_threads(monkeypatch, queries, threads):
    monkeypatch.setitem(connection.settings_dict, "CONN_MAX_AGE", None)
    together, seen = threading.Barrier(threads), set()

    def handler(job):
        if queries or job.key == "1":
            Group.objects.exists()
        if job.tenant:
            seen.add(threading.get_ident())
            together.wait(30)

    declared = declare_call(handler, dependency=wide)
    run(declared, 100, Unlimited)
    submit(declared, *map(str, range(64)), tenant="later")
    execute(declared.name, *send(declared), Unlimited)
    assert (len(seen), succeeded()) == (threads, 164)
    assert 1 <= other_connections() <= 16


def test_the_connections_of_a_burst_are_closed_when_it_is_over(monkeypatch):
    monkeypatch.setattr(call_connections, "IDLE_SECONDS", 0.2)
    everyone, seen = threading.Barrier(8), []

    def handler(job: Job[Note]):
        Group.objects.exists()
        everyone.wait(60)
        seen.append(connection.connection)

    run(command("test.burst", owner="tests", dependency=wide)(handler), 8, Unlimited)
    assert (succeeded(), len(set(seen))) == (8, 8)
    wait_until(lambda: all(each.closed for each in seen), "the connections to be closed")
