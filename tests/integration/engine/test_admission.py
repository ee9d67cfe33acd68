from datetime import timedelta

import pytest
from django.core.management import call_command

from leveling import Dependency, Limit, Priority, Refused, Status, Submission
from leveling.admission import delayed_counts, snapshot_cache
from leveling.admission.bounds import Arrival
from leveling.admission.controller import AdmissionController, admission
from leveling.dependencies import controls, tenant_controls, tenants
from leveling.models import Operation, OutboxEntry
from leveling.monitor import measurement
from leveling.monitor.loop import Monitor
from leveling.outbox import wakeup
from leveling.testing import drain
from tests.support.commands import Note, declare, declare_call, outbox_rows_read, status, submit

pytestmark = pytest.mark.django_db


@pytest.fixture
def measure(clock):
    def measure(after_seconds=0):
        clock.advance(timedelta(seconds=after_seconds))
        # A new monitor each time: the level of escalation must outlive it.
        snapshot = Monitor(broker=None).measure()
        admission.reset()
        return snapshot

    return measure


def refusal(declared, key, **names):
    before = Operation.objects.count()
    with pytest.raises(Refused) as caught:
        submit(declared, key, **names)
    assert Operation.objects.count() == before
    assert caught.value.retry_after > 0
    return caught.value.status


def test_the_total_backlog_is_bounded_and_sheddable_work_may_fill_only_half(configure):
    configure(MAX_BACKLOG=4)
    urgent, marketing = declare(), declare(name="test.marketing", sheddable=True)
    submit(marketing, "a", "b")
    assert refusal(marketing, "c") == 503
    submit(urgent, "a", "b")
    assert refusal(urgent, "c") == 503


def test_a_command_and_a_tenant_each_have_a_bound_that_spares_the_others(measure):
    declared = declare(max_backlog=4)
    first, _ = submit(declared, "a", "b", tenant="large")
    measure()
    assert refusal(declared, "c", tenant="large") == 429
    assert submit(declared, "a", tenant="large") == first
    submit(declared, "a", "b", tenant="small")
    assert refusal(declared, "a", tenant="third") == 503
    submit(declare(name="test.other"), "a", tenant="large")

    drain()
    measure()
    submit(declared, "c", tenant="large")


def test_a_refused_bulk_submission_uses_up_nothing(measure, monkeypatch):
    monkeypatch.setattr("leveling.admission.controller.REFRESH_SECONDS", 0)
    measure()
    declared = declare(max_backlog=2100)
    with pytest.raises(Refused):
        declared.submit_many(Submission(Note(), str(n)) for n in range(2101))
    assert len(submit(declared, *map(str, range(2100)))) == 2100


def test_a_tenants_rate_is_counted_across_processes(configure, measure, monkeypatch):
    monkeypatch.setattr("leveling.admission.controller.REFRESH_SECONDS", 0)
    monkeypatch.setattr("leveling.admission.controller.time.time", lambda: 45.0)
    configure(TENANT_PER_MINUTE=10)
    declared = declare()
    measure()
    one, other = AdmissionController(), AdmissionController()
    one.admit(declared, [Arrival("t")] * 6)
    one.admit(declared, [])
    other.admit(declared, [Arrival("t")] * 2)

    *accepted, refused, stranger = other.admit(declared, list(map(Arrival, "tttu")))
    assert (accepted, stranger) == (["ready"] * 2, "ready")
    assert (refused.status, refused.retry_after) == (429, 15)


def test_admission_costs_no_query_while_the_monitor_runs(measure, django_assert_num_queries):
    declared = declare()
    measure()
    with django_assert_num_queries(1):
        declared.submit(Note(), key="a")


def test_a_snapshot_that_cannot_be_read_refuses_nobody(redis_client):
    redis_client.set("leveling:snapshot", '{"commands": 7}')
    assert status(submit(declare(), "a")) == Status.QUEUED


def test_without_redis_the_site_accepts_within_the_hard_bounds(configure, unused_port):
    declared = declare(max_backlog=3)
    submit(declared, "a", "b")
    configure(REDIS_URL=f"redis://127.0.0.1:{unused_port}")
    admission.reset()
    submit(declared, "c")
    assert refusal(declared, "d") == 503


def test_the_monitor_defers_sheds_escalates_and_recovers_by_itself(measure, monkeypatch):
    monkeypatch.setattr("random.random", lambda: 0.4)
    orders = declare_call(lambda job: None)
    marketing = declare_call(
        lambda job: None,
        "test.marketing",
        priority=Priority.LOW,
        sheddable=True,
        objective=timedelta(hours=6),
    )

    def after(seconds):
        states = measure(seconds).commands
        return states[orders.name].pressure.level.name, states[marketing.name].shed_share

    submit(orders, "waiting")
    assert after(100) == ("CALM", 0)
    assert after(25) == ("WARN", 0)
    deferred = submit(marketing, "deferred")
    assert status(deferred) == Status.DEFERRED
    assert [after(120), after(31), after(31)] == [("PAGE", 0), ("PAGE", 0.25), ("PAGE", 0.5)]

    assert refusal(marketing, "shed") == 503
    assert marketing.submit(Note(), key="deferred").operation_id == deferred
    assert status(submit(orders, "never shed")) == Status.QUEUED
    assert [after(31), after(31)] == [("PAGE", 0.75), ("ESCALATE", 1)]

    drain()
    assert [after(31), after(31)] == [("ESCALATE", 1), ("WARN", 0)]
    assert status(deferred) == Status.DEFERRED
    assert (after(31), status(deferred)) == (("CALM", 0), Status.QUEUED)


def test_deferred_work_is_released_at_a_pace_and_not_held_for_ever(measure, configure):
    configure(POLICY={"release_per_second": 1})
    submit(declare(), "late")
    marketing = declare(name="test.marketing", sheddable=True)
    measure(130)
    submit(marketing, *map(str, range(100)))
    ready = OutboxEntry.objects.filter(command=marketing.name, stage="ready")
    measure(60)
    assert ready.count() == 0
    measure(3600)
    assert 0 < ready.count() <= 20


def test_paused_and_blocked_work_sheds_nothing(measure):
    paused, ordered = declare(), declare(name="test.ordered", ordering=lambda note: "line")
    submit(paused, "a")
    controls.pause(paused.name, by="operator")
    head, _ = submit(ordered, "head", "follower")
    OutboxEntry.objects.filter(pk=head).update(stage="dead")

    snapshot = measure(3600)
    assert not any(state.pressure.level for state in snapshot.commands.values())
    assert (snapshot.open, snapshot.dead, snapshot.oldest_age > 3599) == (2, 1, True)


def test_depth_counts_only_what_has_waited_long_enough(measure):
    declared = declare(depth_after=timedelta(minutes=30))
    submit(declared, "a", "b")
    measure(1700)
    submit(declared, "c")
    assert measure(200).commands[declared.name].depth.waited_long == 2


def test_capacity_takes_measured_figures(measure, capsys):
    declared = declare()
    submit(declared, *"abcd")
    snapshot = measure()
    snapshot.commands[declared.name].rates.service_time = 0.5
    snapshot_cache.write(snapshot, 60)
    call_command("capacity", "--burst=56", "--within=10", f"--command={declared.name}", "--json")
    assert '"required_rate": 6.0, "workers": 4' in capsys.readouterr().out
    assert measurement.read().open == 4


@pytest.mark.parametrize("size", [3, 4, 5])
def test_a_batch_fills_the_room_exactly_and_its_repeats_use_none(measure, size):
    declared = declare(max_backlog=5)
    measure()
    declared.submit(Note(), key="first")
    assert all(each.repeated for each in declared.submit_each([Submission(Note(), "first")] * 2))
    answers = declared.submit_each(Submission(Note(), str(n)) for n in range(size))
    assert [isinstance(each, Refused) for each in answers] == [n >= 4 for n in range(size)]


def test_tenants_that_are_held_share_one_tenants_part_of_the_total(measure, configure):
    configure(MAX_BACKLOG=16)
    first, second = declare(), declare(name="test.second")
    marketing = declare(name="test.marketing", sheddable=True)
    for declared, tenant in [(first, "a"), (second, "b")]:
        tenant_controls.pause("normal", tenant, by="operator")
        submit(declared, "1", "2", tenant=tenant)
    measure()
    assert refusal(first, "3", tenant="a") == refusal(second, "3", tenant="b") == 429
    submit(marketing, *"1234", tenant="c")
    first.submit(Note(), tenant="a", after=timedelta(days=1))

    tenant_controls.resume("normal", "a", by="operator")
    measure()
    submit(first, "3", tenant="a")


def test_a_tenant_at_its_own_limit_counts_as_held_once_it_is_far_behind(measure):
    hooks = Dependency("hooks", per_tenant=Limit(per_second=1))
    declared = declare_call(print, dependency=hooks, max_backlog=8)

    def measure_at_own_limit():
        for tenant in "ab":
            tenants.note_at_own_limit("hooks", {tenant})
        return measure().commands[declared.name].refused_tenants

    for tenant in "ab":
        submit(declared, "1", "2", tenant=tenant)
    assert not measure_at_own_limit()
    measure(3600)
    assert measure_at_own_limit() == {"a", "b"}


def test_delayed_work_has_a_bound_of_its_own_and_each_tenant_a_share(measure, configure, clock):
    configure(MAX_DELAYED=6)
    declared, month = declare(), timedelta(days=30)

    def remind(tenant, count):
        answers = declared.submit_each([Submission(Note(), tenant=tenant)] * count, after=month)
        return [answer.status for answer in answers]

    assert remind("large", 4) == [*["scheduled"] * 3, 429]
    assert measure().open == 0
    assert remind("large", 1) + remind("", 4) == [429, *["scheduled"] * 3, 503]
    submit(declared, "now", tenant="large")

    measure(month.total_seconds())
    assert remind("large", 1) == [503]
    drain()
    measure()
    assert remind("large", 1) == ["scheduled"]


def test_much_delayed_work_is_estimated_from_a_few_pages(monkeypatch):
    monkeypatch.setattr(delayed_counts, "SAMPLED_PAGES", 40)
    declare().submit_many([Submission(Note(), tenant="a")] * 8000, after=timedelta(days=30))
    before = outbox_rows_read()
    total, by_tenant = delayed_counts.estimate(matters_from=1)
    assert 3000 < total == by_tenant["a"] < 16_000
    assert outbox_rows_read() - before < 5000


def test_a_short_delay_is_no_way_around_the_bounds_of_the_backlog():
    declared = declare(max_backlog=4)
    soon = [Submission(Note(), tenant="a", after=timedelta(seconds=1))] * 3
    assert [each.status for each in declared.submit_each(soon)] == ["scheduled", "scheduled", 429]


@pytest.mark.django_db(transaction=True)
def test_work_for_a_paused_command_does_not_wake_the_relay(measure, monkeypatch):
    wakes, paused, other = [], declare(), declare(name="test.other")
    monkeypatch.setattr(wakeup, "wake_relay_for_arrivals", lambda: wakes.append(1))
    controls.pause(paused.name, by="test")
    measure()
    submit(paused, "a")
    assert wakes == []
    submit(other, "a")
    assert wakes == [1]
