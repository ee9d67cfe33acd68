from dataclasses import replace
from datetime import timedelta

import pytest
from pydantic import BaseModel

from leveling import Dependency
from leveling.core.declaration import Declaration
from leveling.core.snapshot import DependencyState
from leveling.relay.windows import bulkhead, has_brief_messages


class Empty(BaseModel):
    pass


def declare(name, dependency=None):
    return Declaration(name=name, handler=print, schema=Empty, owner="tests", dependency=dependency)


CALLS = [declare(f"call.{name}", Dependency(name)) for name in "abcdef"]


@pytest.mark.parametrize(
    ("processes", "running", "waiting", "allowed"),
    [
        (6, {}, "", 4),
        (6, {"b": 2}, "", 2),
        (6, {}, "bc", 2),
        (6, {"b": 4}, "b", 1),
        (6, {}, "bcdef", 1),
        (13, dict.fromkeys("bcdef", 1), "", 7),
        (1, {}, "", 1),
    ],
)
def test_a_dependency_borrows_what_the_others_leave_but_not_the_last_free_process(
    processes, running, waiting, allowed
):
    messages = {("normal", name): count for name, count in running.items()}
    hungry = {("normal", name) for name in waiting}
    assert bulkhead(CALLS[0], processes, [*CALLS, declare("plain")], messages, hungry) == allowed


@pytest.mark.parametrize(
    ("running", "waiting", "allowed"),
    [({}, [], 2), ({"plain": 1}, [], 1), ({}, ["plain"], 1), ({"b": 1}, [], 1), ({}, ["b"], 1)],
)
def test_brief_messages_leave_one_process_free_until_other_work_comes(running, waiting, allowed):
    messages = {("normal", name): count for name, count in running.items()}
    hungry = {("normal", name) for name in waiting}
    neighbours = [*CALLS, declare("plain")]
    assert bulkhead(CALLS[0], 3, neighbours, messages, hungry, brief=True) == allowed
    assert bulkhead(CALLS[0], 3, CALLS, {}, (), brief=True) == 2


@pytest.mark.parametrize(
    ("latency", "per_second", "heartbeat", "brief"),
    [
        (0.1, None, None, True),
        (None, None, None, False),
        (1, None, None, False),
        (0.1, 18, None, False),
        (0.1, None, timedelta(minutes=1), False),
    ],
)
def test_only_calls_that_are_quick_and_many_have_brief_messages(
    latency, per_second, heartbeat, brief
):
    state = DependencyState(per_second=per_second, concurrency=1000, latency=latency)
    assert has_brief_messages(replace(CALLS[0], heartbeat=heartbeat), state) == brief
