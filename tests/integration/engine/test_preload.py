"""`preload` reads for several jobs at once what their `prepare` needs."""

from datetime import timedelta

import pytest

from leveling import ABSENT, Reject, Status
from leveling.testing import drain
from tests.support.commands import declare_batch_call, declare_call, operation, status, submit

pytestmark = pytest.mark.django_db


def capitals(jobs):
    return [job.key.upper() for job in jobs]


def declare(preload, handler=lambda job: job.prepared, declaring=declare_call):
    declared = declaring(handler)
    declared.preload(preload)
    declared.prepare(lambda job: job.preloaded)
    return declared


def test_each_job_gets_its_value_and_no_more_are_read_than_can_be_called():
    sizes = []
    declared = declare(lambda jobs: sizes.append(len(jobs)) or capitals(jobs))
    ids = submit(declared, *"abcdefghij")
    drain()
    assert [operation(id).result for id in ids] == list("ABCDEFGHIJ")
    assert (sizes[0], max(sizes) <= 8, sum(sizes)) == (4, True, 10)


def test_a_batch_is_read_at_once():
    sizes = []
    declared = declare(
        lambda jobs: sizes.append(len(jobs)) or capitals(jobs),
        lambda jobs: [job.prepared for job in jobs],
        declare_batch_call,
    )
    ids = submit(declared, *"abcdefghij")
    drain()
    assert ([operation(id).result for id in ids], sizes) == (list("ABCDEFGHIJ"), [10])


def test_only_the_job_at_fault_pays_for_an_error():
    def preload(jobs):
        if "b" in [job.key for job in jobs]:
            raise Reject("unreadable")
        return capitals(jobs)

    ids = submit(declare(preload), *"abc")
    drain()
    assert list(map(status, ids)) == [Status.SUCCEEDED, Status.DEAD, Status.SUCCEEDED]


def test_a_list_of_the_wrong_length_makes_no_call():
    calls = []
    ids = submit(declare(lambda jobs: [], calls.append), *"ab")
    drain()
    assert (calls, [operation(id).entry.attempts for id in ids]) == ([], [1, 1])


def test_a_call_in_doubt_and_its_next_attempt_are_read_afresh(clock):
    reads, sent = [], []

    def call(job):
        sent.append(job.prepared)
        if len(sent) == 1:
            raise ConnectionError

    declared = declare(lambda jobs: reads.append(1) or [len(reads)], call)
    declared.reconcile(lambda job: ABSENT)
    id = submit(declared, "a")
    for _ in range(3):
        drain()
        clock.advance(timedelta(minutes=1))
    assert (sent, status(id)) == ([1, 3], Status.SUCCEEDED)
