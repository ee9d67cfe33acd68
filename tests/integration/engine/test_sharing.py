"""Quick jobs of a plain command share a transaction, and no handler's author need know it."""

import threading
from collections import Counter

import pytest
from django.contrib.auth.models import Group, Permission
from django.db import OperationalError, connection, transaction

from leveling import Job, Reject, Status, batch_command, query
from leveling.core import registry
from leveling.models import Failure, OrderingLock
from leveling.outbox import transitions
from leveling.testing import drain
from leveling.worker import followers, sharing
from tests.support.commands import (
    Note,
    declare,
    in_thread,
    operation,
    someone_waits_for_a_lock,
    status,
    submit,
    write,
    written,
)
from tests.support.waiting import wait_until

pytestmark = pytest.mark.django_db(transaction=True)
KEYS = list("abcdef")


@pytest.fixture(autouse=True)
def every_job_is_quick(monkeypatch):
    monkeypatch.setattr(sharing, "QUICK_SECONDS", 60)
    monkeypatch.setattr(sharing, "STALLED_SECONDS", 60)
    monkeypatch.setattr(sharing, "_given_up_at", {})


def in_transaction(job):
    write(job)
    return query("SELECT txid_current()")[0][0]


def run(extra=lambda job: None, at="c", **options):
    """Returns the ids by key, after one job has also done something else."""

    def handler(job):
        result = in_transaction(job)
        if job.key in at:
            extra(job)
        return result

    ids = dict(zip(KEYS, submit(declare(handler, **options), *KEYS), strict=True))
    drain()
    return ids


def transactions(ids):
    together = {}
    for key, id in ids.items():
        if status(id) == Status.SUCCEEDED:
            together[operation(id).result] = together.get(operation(id).result, "") + key
    return list(together.values())


def test_the_jobs_after_a_quick_one_share_a_transaction_and_keep_their_results():
    assert transactions(run()) == ["a", "bcdef"]
    assert written() == KEYS


def test_jobs_that_are_not_quick_run_alone(monkeypatch):
    monkeypatch.setattr(sharing, "QUICK_SECONDS", 0)
    assert transactions(run()) == KEYS


def test_a_command_can_ask_for_a_transaction_for_each_job():
    assert transactions(run(own_transaction=True)) == KEYS


def reject(job):
    raise Reject("no")


def break_a_deferred_constraint(job):
    Group.permissions.through.objects.create(group_id=-1, permission=Permission.objects.first())


def swallow_a_database_error(job):
    with pytest.raises(Exception, match="division by zero"):
        query("SELECT 1 / 0")


@pytest.mark.parametrize(
    "fault",
    [
        reject,
        break_a_deferred_constraint,
        swallow_a_database_error,
        lambda job: transaction.set_rollback(True),
        lambda job: connection.close(),
    ],
)
@pytest.mark.parametrize("bad", ["c", "f"])
def test_only_the_job_at_fault_is_undone_and_blamed(fault, bad):
    ids = run(fault, at=bad)
    assert sorted(written()) == [key for key in KEYS if key != bad]
    assert list(Failure.objects.values_list("operation", flat=True)) == [ids[bad]]


def test_a_hook_fires_once_even_if_its_job_was_rolled_back_with_a_neighbour():
    fired = Counter()

    def hook_or_fail(job):
        transaction.on_commit(lambda: fired.update(job.key))
        if job.key == "d":
            raise Reject("no")

    run(hook_or_fail, at="bdf")
    assert fired == {"b": 1, "f": 1}


def test_a_hook_that_raises_takes_no_other_with_it_and_repeats_nothing():
    fired, ran = [], []

    def register(job):
        ran.append(job.key)
        transaction.on_commit(lambda: (fired.append(job.key), 1 / 0))

    ids = run(register, at="ce")
    assert (fired, ran, written()) == (["c", "e"], ["c", "e"], KEYS)
    assert {status(id) for id in ids.values()} == {Status.SUCCEEDED}


def test_submitting_more_work_does_not_end_the_sharing():
    follower = declare(lambda job: None, "test.follower")
    assert transactions(run(lambda job: submit(follower, job.key), at=KEYS)) == ["a", "bcdef"]


@pytest.mark.parametrize(
    "statement",
    [
        "SET LOCAL app.tenant = 'c'",
        "SELECT set_config('app.tenant', 'c', true)",
        "SELECT 1; SET LOCAL app.tenant = 'c'",
        "SELECT pg_try_advisory_xact_lock(7)",
        "CREATE TEMPORARY TABLE scratch () ON COMMIT DROP",
    ],
)
def test_what_lasts_until_the_commit_does_not_reach_the_next_job(statement):
    assert transactions(run(lambda job: connection.cursor().execute(statement))) == [
        "a",
        "bc",
        "def",
    ]


@pytest.mark.parametrize("catching", [False, True])
def test_a_job_that_waits_for_a_lock_does_not_keep_its_neighbours_waiting(catching):
    locked, seen = threading.Event(), []

    def hold_until_the_neighbour_is_done():
        with transaction.atomic():
            query("SELECT pg_advisory_xact_lock(7)")
            locked.set()
            wait_until(lambda: "b" in written() and someone_waits_for_a_lock())

    def wait_for_the_lock(job):
        try:
            with transaction.atomic():
                query("SELECT pg_advisory_xact_lock(7)")
        except OperationalError:
            if not catching:
                raise
        else:
            seen.append(job.key)

    holder = in_thread(hold_until_the_neighbour_is_done)
    assert locked.wait(60)
    ids = run(wait_for_the_lock)
    holder.result(60)
    assert (transactions(ids), seen, Failure.objects.count()) == (KEYS, ["c"], 0)


def test_a_slow_job_loses_its_neighbours_locks_and_then_runs_alone(monkeypatch):
    monkeypatch.setattr(sharing, "STALLED_SECONDS", 0.25)

    def no_transaction_is_open():
        return not query("SELECT 1 FROM pg_stat_activity WHERE state = 'idle in transaction'")

    def idle_until_the_server_gives_up(job):
        if not in_thread(lambda: "b" in written()).result(60):
            in_thread(lambda: wait_until(no_transaction_is_open)).result(60)

    ids = run(idle_until_the_server_gives_up)
    assert (transactions(ids), written(), Failure.objects.count()) == (KEYS, KEYS, 0)


def hot_key(extra=lambda job: None, at="d"):
    return run(extra, at, ordering=lambda note: "hot")


def test_the_followers_of_one_key_share_a_transaction_in_their_order():
    assert (transactions(hot_key()), written()) == (["a", "bcdef"], KEYS)
    assert not OrderingLock.objects.exists()


@pytest.mark.parametrize("fault", [reject, break_a_deferred_constraint])
def test_a_follower_that_fails_holds_back_those_behind_it(fault):
    ids = hot_key(fault)
    assert written() == list("abc")
    assert list(Failure.objects.values_list("operation", flat=True)) == [ids["d"]]


def test_a_follower_that_is_cancelled_while_it_runs_has_no_effect():
    def cancel_itself(job):
        assert in_thread(lambda: registry.commands[job.command].cancel(key=job.key)).result(60)

    ids = hot_key(cancel_itself)
    assert (written(), status(ids["d"])) == (list("abcef"), Status.CANCELLED)


def test_followers_have_no_effect_if_their_head_was_taken_from_the_worker():
    taken = []

    def take_the_head_once(job):
        if not taken:
            taken.append(in_thread(transitions.recall_all).result(60))

    hot_key(take_the_head_once)
    assert (taken, written()) == ([1], KEYS)


def test_more_followers_are_read_while_all_of_them_fit(monkeypatch):
    monkeypatch.setattr(followers, "LEAST_READ_AHEAD", 2)
    monkeypatch.setattr(followers, "MESSAGE_SECONDS", 60)
    ids = submit(declare(in_transaction, ordering=lambda note: "hot"), *"abcdefghi")
    drain()
    assert transactions(dict(zip("abcdefghi", ids, strict=True))) == ["a", "bcd", "efghi"]


def test_followers_are_read_only_up_to_one_of_another_command():
    first, second = (
        declare(in_transaction, name, ordering=lambda note: "hot") for name in ("one", "two")
    )
    ids = {key: submit(second if key == "d" else first, key) for key in KEYS}
    drain()
    assert (transactions(ids), written()) == (["a", "bc", "d", "e", "f"], KEYS)


def test_a_job_that_runs_again_gets_its_payload_as_it_was_submitted():
    def use_up_the_payload(job):
        text, job.payload.text = job.payload.text, ""
        if job.key == "d":
            raise Reject("no")
        return text

    ids = submit(declare(use_up_the_payload), *KEYS, text="whole")
    drain()
    assert [operation(id).result for id in ids] == [*["whole"] * 3, None, *["whole"] * 2]


def test_a_batch_may_use_up_its_list_and_its_payloads():
    @batch_command("test.batch", owner="tests")
    def use_up(jobs: list[Job[Note]]):
        while jobs:
            job = jobs.pop(0)
            text, job.payload.text = job.payload.text, ""
            if job.key == "d" or not text:
                raise Reject("no")
            write(job)

    ids = submit(use_up, *KEYS, text="whole")
    drain()
    assert written() == list("abcef")
    assert [status(id) for id in ids].count(Status.SUCCEEDED) == 5


def test_a_lock_of_the_session_is_not_left_behind(monkeypatch):
    def outlast_the_sharing_with_a_lock(job):
        query("SELECT pg_advisory_lock(7)")
        try:
            monkeypatch.setattr(sharing, "STALLED_SECONDS", 0)
        finally:
            query("SELECT pg_advisory_unlock(7)")

    run(outlast_the_sharing_with_a_lock)
    held = query("SELECT pg_advisory_unlock(7)")[0][0]
    assert (written(), held, Failure.objects.count()) == (KEYS, False, 0)
