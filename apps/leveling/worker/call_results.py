"""Store how calls to a dependency ended."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from pydantic_core import from_json

from leveling.core import registry
from leveling.core.causes import Cause, describe
from leveling.core.decision import Decision
from leveling.core.declaration import Declaration
from leveling.core.entry import Entry
from leveling.core.job import Job
from leveling.core.outcomes import ABSENT, LeaseLost, Reject, Retry, Skip, TimedOut, Unavailable
from leveling.core.states import Stage
from leveling.db import audit
from leveling.db.sql import atomic, is_outage
from leveling.dependencies import controls, tenant_controls
from leveling.outbox.transitions import give_back
from leveling.worker import retry
from leveling.worker.batch import Batch
from leveling.worker.call import Call
from leveling.worker.results import storable
from leveling.worker.time_limit import time_limit
from leveling.worker.transactions import run_in_transaction

Applied = tuple[Job[Any], Any]


def settle(batch: Batch, calls: list[Call]) -> None:
    applied: list[Applied] = []
    decisions: list[Decision] = []
    for call in calls:
        for item in call.items:
            if item.error:
                continue
            if call.reconciling and item.result is ABSENT:
                decisions.append(retry.found_absent(batch.command, item.entry))
            elif call.reconciling and item.result is None:
                decisions.append(retry.park(item.entry, Cause("the provider cannot tell")))
            else:
                applied.append((item.job, item.result))
        if any(item.error for item in call.items):
            decisions += _failures(batch, call)
    batch.store(decisions)
    for call in calls if decisions else ():
        _pause_if_broken(batch, call)
    complete(batch, applied)


def complete_applied(batch: Batch, jobs: list[Job[Any]]) -> list[Job[Any]]:
    """Complete the jobs that took effect on an earlier try, and return the rest."""
    stored = [(job, batch.entries[job.id].applied) for job in jobs]
    complete(batch, [(job, from_json(result)) for job, result in stored if result is not None])
    return [job for job, result in stored if result is None]


def complete(batch: Batch, applied: list[Applied]) -> None:
    """Complete calls that took effect. If that fails, only the completion is tried again."""
    if not applied:
        return
    try:
        batch.retry_on_outage(partial(_commit, batch, applied))
    except (Exception, TimedOut, LeaseLost) as error:
        if is_outage(error):
            raise
        if len(applied) > 1:
            for one in applied:
                complete(batch, [one])
        elif not isinstance(error, LeaseLost):
            [(job, result)] = applied
            entry = batch.entries[job.id]._replace(applied=storable(result), in_doubt=False)
            batch.store([retry.spend_attempt(batch.command, entry, describe(error, entry.payload))])


def run_on_success(command: Declaration[Any], applied: list[Applied]) -> None:
    if hook := command.hooks.on_success:
        for arguments in [(applied,)] if command.hooks.on_success_takes_a_list else applied:
            run_in_transaction(hook, *arguments)


def _commit(batch: Batch, applied: list[Applied]) -> None:
    with atomic(batch.command.lease.total_seconds()):
        if batch.command.hooks.on_success:
            with time_limit(batch.command.silence_limit):
                run_on_success(batch.command, applied)
        results = {job.id: storable(result) for job, result in applied if result is not None}
        batch.complete([job.id for job, _ in applied], results)


def _failures(batch: Batch, call: Call) -> list[Decision]:
    if call.error and len(call.items) > 1 and not isinstance(call.error, LeaseLost):
        entries = [item.entry for item in call.items]
        return retry.decide_together(batch.command, entries, call.error)
    decisions = [_failure(batch, call, item.entry, item.error) for item in call.items if item.error]
    return [decision for decision in decisions if decision]


def _failure(batch: Batch, call: Call, entry: Entry, error: BaseException) -> Decision | None:
    """None if it is stored already."""
    if isinstance(error, LeaseLost):
        # No call was made, or the work is another's by now and this write matches nothing.
        return Decision(entry, Stage.READY)
    cause = describe(error, entry.payload)
    repeats = isinstance(error, Retry) or (batch.command.repeatable and cause.unexpected)
    # The health is that of the whole call, in which another item may be in doubt.
    refused = isinstance(error, Reject | Unavailable) and call.health.broken_for is not None
    free = (repeats and call.health.breaker_open) or refused
    per_tenant = batch.command.dependency and batch.command.dependency.per_tenant
    tenant_down = per_tenant and call.health.breaker_open and not entry.in_doubt
    if tenant_down and (free or isinstance(error, Unavailable)):
        # The tenant's breaker holds it. A back-off would only wake the relay once more.
        return replace(retry.retry_for_free(entry, cause), stage=Stage.READY, delay=timedelta())
    if free:
        return retry.retry_for_free(entry, cause)
    if isinstance(error, Skip) or is_outage(error):
        batch.fail(entry, error, called=True)
        return None
    return retry.decide(batch.command, entry, error, called=True)


def _pause_if_broken(batch: Batch, call: Call) -> None:
    failed = [(item.entry, item.error) for item in call.items if item.error]
    if not (failed and (dependency := batch.command.dependency)):
        return
    pause = partial(controls.pause, dependency.name, by=audit.ENGINE)
    for entry, error in failed:
        if isinstance(error, Unavailable) and error.pause and error.confirmed:
            if dependency.per_tenant:
                pause = partial(
                    tenant_controls.pause, dependency.name, entry.tenant, by=audit.ENGINE
                )
            batch.retry_on_outage(partial(pause, reason=describe(error, entry.payload).summary))
            return
    if (broken_for := call.health.broken_for) is not None:
        entry, error = failed[0]
        cause = describe(error, entry.payload).summary
        reason = f"it rejects everything with {cause}" if isinstance(error, Reject) else cause
        batch.retry_on_outage(partial(pause, reason=reason, tentative=True))
        since = batch.taken_at - broken_for
        batch.retry_on_outage(partial(give_back, registry.under(dependency.name), cause, since))
