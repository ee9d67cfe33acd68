"""Each test sets back the times that Redis holds, rather than waiting for them to pass."""

import itertools
from functools import partial

import pytest

from leveling import Dependency, Priority
from leveling.alerts import assessment, outages
from leveling.dependencies import permits
from leveling.dependencies.breaker import Report, Signal
from leveling.dependencies.permits import Permits
from tests.support.commands import declare_call
from tests.support.fleet import set_back

tokens = (f"token{n}" for n in itertools.count())


@pytest.fixture
def elapse():
    return partial(set_back, "p")


@pytest.fixture
def worker(elapse):
    permits.inspect(Dependency("p"))
    elapse(3600)
    return lambda priority=Priority.NORMAL, **limits: Permits(Dependency("p", **limits), priority)


def take(holder, count=20):
    wanted = list(itertools.islice(tokens, count))
    return wanted[: holder.acquire(wanted, may_probe=True)[0]]


def fail(holder, token, subject=None):
    return holder.release(token, Report(Signal.FAILED, subject=subject or token)).breaker_open


def test_concurrency_holds_across_workers(worker):
    one, other = worker(concurrency=3), worker(concurrency=3)
    held = take(one, 2)
    assert (len(held), len(take(other))) == (2, 1)
    one.release(held[0], Report(Signal.SUCCEEDED, 0.1))
    assert len(take(other)) == 1


@pytest.mark.parametrize(
    ("limits", "left"),
    [({"concurrency": 5}, 3), ({"per_second": 2}, 0), ({"per_second": 11, "concurrency": 20}, 2)],
)
def test_looking_takes_no_permit_and_tells_how_many_there_are(worker, limits, left):
    holder = worker(**limits)
    take(holder, 2)
    seen = [holder.available(may_probe=True)[0] for _ in range(2)]
    # At a rate, a slow machine finds more each time.
    assert left <= seen[0] <= seen[1] <= len(take(holder))
    assert seen[1] == left or "per_second" in limits


def test_urgent_work_that_looks_in_vain_goes_next(worker, redis_client):
    urgent, bulk = worker(Priority.HIGH, concurrency=1), worker(Priority.LOW, concurrency=1)
    [token] = take(bulk)
    assert urgent.available(may_probe=True)[0] == 0
    # So that its place in the line outlasts a stall of this test.
    redis_client.hincrbyfloat(permits.Keys.of("p").state, "waiting1", 600)
    bulk.release(token, Report(Signal.ANSWERED))
    assert (bulk.available(may_probe=True)[0], len(take(urgent))) == (0, 1)


def test_the_permits_of_a_killed_worker_come_back(worker, elapse):
    assert len(take(worker(concurrency=3))) == 3
    survivor = worker(concurrency=3)
    elapse(permits.LEASE_SECONDS + 1)
    assert take(survivor) == []
    elapse(1)
    assert len(take(survivor)) == 3


def test_a_slow_rate_allows_one_call_in_each_period(worker, elapse):
    holder = worker(per_second=1 / 60)
    [token] = take(holder)
    holder.release(token, Report(Signal.SUCCEEDED, 0.1))
    elapse(30)
    assert take(holder) == []
    elapse(31)
    assert len(take(holder)) == 1


def test_a_call_that_was_slow_to_arrive_counts_for_longer(worker, elapse):
    holder = worker(per_second=1 / 60)
    holder.release("quick", Report(Signal.SUCCEEDED, 0.1))
    elapse(100)
    [token] = take(holder)
    elapse(40)
    holder.release(token, Report(Signal.SUCCEEDED, 40))
    elapse(30)
    assert take(holder) == []
    elapse(31)
    assert len(take(holder)) == 1


def test_after_redis_is_emptied_calls_under_way_are_counted_again(worker, elapse, redis_client):
    one, other = worker(concurrency=3), worker(concurrency=3)
    held = take(one, 2)
    redis_client.flushdb()
    assert take(other) == []
    elapse(2)
    one.renew(held)
    assert len(take(other)) == 1


def test_without_redis_there_are_no_permits(worker, settings, unused_port):
    settings.LEVELING = settings.LEVELING | {"REDIS_URL": f"redis://127.0.0.1:{unused_port}"}
    assert (take(worker()), permits.inspect(Dependency("p")).reachable) == ([], False)


def test_urgent_work_goes_next_but_others_are_not_starved(worker, redis_client):
    urgent, bulk = worker(Priority.HIGH, concurrency=1), worker(Priority.LOW, concurrency=1)
    [token] = take(bulk)
    served = []
    for _ in range(40):
        far_off = redis_client.time()[0] + 600
        redis_client.hset(
            permits.Keys.of("p").state, mapping={"waiting1": far_off, "waiting3": far_off}
        )
        bulk.release(token, Report(Signal.ANSWERED))
        served.append("bulk" if (held := take(bulk)) else "urgent")
        [token] = held or take(urgent)
    assert served == (["urgent"] * 19 + ["bulk"]) * 2


def test_retry_after_holds_the_whole_fleet_and_halves_its_concurrency(worker, elapse):
    worker(concurrency=8).release("t", Report(Signal.THROTTLED, asked_wait=600, confirmed=True))
    other = worker(concurrency=8)
    elapse(500)
    assert take(other) == []
    elapse(101)
    assert len(take(other)) == 4


def test_the_breaker_opens_probes_with_one_call_and_ramps_back(worker, elapse):
    holder = worker(concurrency=8)
    assert [fail(holder, t) for t in "abcde"] == [False] * 4 + [True]
    for _ in range(4):
        elapse(20)
        [probe] = take(holder)
        fail(holder, probe)
    assert (take(holder), permits.inspect(holder.dependency).breaker) == ([], "open")

    widths = []
    for _ in range(9):
        elapse(20)
        widths.append(len(held := take(holder)))
        for token in held:
            holder.release(token, Report(Signal.SUCCEEDED, 0.1))
    assert (widths[:3], widths[-1], widths == sorted(widths)) == ([1, 2, 2], 7, True)
    assert permits.inspect(holder.dependency).breaker == "closed"


def test_one_item_that_keeps_failing_does_not_open_the_breaker(worker):
    assert not any(fail(worker(), t, "same") for t in "abcdefgh")


def test_concurrency_backs_off_when_latency_jumps_and_returns_once_it_is_usual(worker):
    holder = worker(concurrency=8)

    def allowed_after(calls, seconds):
        for _ in range(calls):
            holder.release("t", Report(Signal.SUCCEEDED, seconds))
        return permits.inspect(holder.dependency).allowed_concurrency

    assert (allowed_after(20, 0.1), allowed_after(8, 1) < 5, allowed_after(100, 1)) == (8, True, 8)


@pytest.mark.slow
@pytest.mark.parametrize("rate", [0.4, 1.9, 7.3])
def test_a_rate_with_a_fraction_is_delivered(worker, elapse, redis_client, rate):
    holder, calls, steps = worker(per_second=rate, concurrency=8), 0, 600
    began = redis_client.time()[0]
    for _ in range(steps):
        for token in take(holder):
            holder.release(token, Report(Signal.SUCCEEDED))
            calls += 1
        elapse(0.05)
    at_most = steps * 0.05 + redis_client.time()[0] - began + 1
    assert 0.9 * rate * steps * 0.05 <= calls <= rate * at_most + 1


def test_a_redis_that_comes_back_with_old_data_waits_for_calls_under_way(
    worker, elapse, redis_client
):
    one, other = worker(concurrency=3), worker(concurrency=3)
    keys = permits.Keys.of("p")
    held = take(one, 2)
    redis_client.delete(keys.holders)
    redis_client.hset(keys.state, "server", -1)
    assert take(other) == []
    elapse(2)
    one.renew(held)
    assert len(take(other)) == 1


@pytest.mark.django_db
def test_a_script_that_redis_refuses_is_logged_and_reported(worker, redis_client, caplog):
    redis_client.set(permits.Keys.of("q").state, "not a hash")
    declare_call(print, dependency=Dependency("q"))
    [finding] = outages.servers(assessment.assess())
    assert "Redis refuses the limiter's script" in finding.summary
    assert "WRONGTYPE" in finding.summary and "WRONGTYPE" in caplog.text
