"""Record commands in the caller's transaction."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast
from urllib.parse import quote
from uuid import UUID

from django.conf import settings
from django.db import transaction
from uuid_utils.compat import uuid7

from leveling.admission.bounds import SHORT_DELAY, Arrival, Delay
from leveling.admission.controller import admission
from leveling.conf import config
from leveling.core.declaration import Declaration
from leveling.core.job import P
from leveling.core.states import Stage, Status
from leveling.core.submission import (
    REFERENCE_LENGTH,
    Contents,
    InvalidTime,
    Receipt,
    Refused,
    Submission,
    check_names,
    check_text,
    due_time,
)
from leveling.db import clock
from leveling.outbox import debounce, hint, idempotency, ordering, wakeup
from leveling.outbox.idempotency import Existing, NewOperation
from leveling.telemetry import counters, spans, tracing

# Looking up an enum's member is slow for a step that every submission takes.
_READY, _SCHEDULED, _QUEUED = Stage.READY, Stage.SCHEDULED, Status.QUEUED
_STATUS: dict[str, Status] = {Stage.SCHEDULED: Status.SCHEDULED, Stage.DEFERRED: Status.DEFERRED}


def accept_all(command: Declaration[P], submissions: Sequence[Submission[P]]) -> list[Receipt]:
    with transaction.atomic():
        results = accept_each(command, submissions, or_none=True)
    return cast(list[Receipt], results)


def accept_each(
    command: Declaration[P],
    submissions: Sequence[Submission[P]],
    *,
    or_none: bool = False,
    steps: Sequence[UUID] = (),
    bounded: bool = True,
) -> list[Receipt | Refused]:
    """With `or_none`, the first refusal is raised, and the caller must roll back.

    `steps` has, for each submission of a workflow, the step that it belongs to. Work that only
    takes the place of work that has ended need not be `bounded` by admission.
    """
    creation = spans.Creation(command, submissions)
    answers: dict[int, Receipt | Refused] = {}
    rows: list[NewOperation] = []
    now = clock.read() if any(each.timed for each in submissions) else None
    for place, submission in enumerate(submissions):
        try:
            rows.append(_row(command, submission, place, creation.trace_contexts[place], now))
        except Refused as refusal:
            answers[place] = refusal
    for row in rows if steps else ():
        row["step_id"] = steps[row["place"]]

    # A debounced submit is not delayed yet, so the bounds of the backlog apply to it.
    arrivals = [_timed_arrival(row, now) if now else Arrival(row["tenant"]) for row in rows]
    decisions = admission.admit(command, arrivals) if bounded else [row["stage"] for row in rows]
    admitted, turned_away, unstored = [], [], {}
    for row, arrival, decision in zip(rows, arrivals, decisions, strict=True):
        if isinstance(decision, Refused):
            answers[row["place"]] = decision
            turned_away.append(row)
        else:
            row["stage"] = str(decision)
            admitted.append(row)
            unstored[row["place"]] = arrival
    try:
        # A key that was accepted before gets its first receipt, even now.
        answers |= _repeats(command, submissions, turned_away)
        _raise_any(command, answers, or_none)
        if clashes := _write(command, admitted):
            taken = [row for row in admitted if row["place"] in clashes]
            answers |= {row["place"]: _key_in_use() for row in taken}
            answers |= _repeats(command, submissions, taken)
            _raise_any(command, answers, or_none)
        unstored = {place: unstored[place] for place in clashes}
    finally:
        if unstored and bounded:
            admission.take_back(command, list(unstored.values()))
    for row in admitted:
        if row["place"] not in clashes:
            answers[row["place"]] = Receipt(row["id"], _STATUS.get(row["stage"], _QUEUED))

    results = [answers[place] for place in range(len(submissions))]
    _announce(command, results)
    creation.end(results)
    return results


def contents_of(command: Declaration[P], payload: P, tenant: str) -> Contents:
    stored = command.dump(payload)
    if len(stored.encode()) > (most := command.max_payload_bytes or config().max_payload_bytes):
        raise Refused(413, "Too large", f"A command's payload may hold up to {most:,} bytes.")
    line = ""
    if command.debounce:
        check_text("debounce key", key := str(command.debounce(payload)), REFERENCE_LENGTH)
        # No tenant holds a space once it is quoted, so this is never an author's ordering key.
        line = f"{command.name} {quote(tenant, safe=':')}/{key}"
    elif command.ordering and (key := command.ordering(payload)):
        check_text("ordering key", key, REFERENCE_LENGTH)
        line = f"{quote(tenant, safe=':')}/{key}"
    return Contents(stored, command.fingerprint(payload), line)


def _row(
    command: Declaration[P], submission: Submission[P], place: int, trace: str, now: datetime | None
) -> NewOperation:
    id = uuid7()
    key = str(id) if submission.key is None else submission.key
    check_names(key, submission.tenant, submission.reference)
    payload, fingerprint, ordering_key = contents_of(command, submission.payload, submission.tenant)
    due_at, stage = None, _READY
    if now and submission.timed:
        if command.debounce:
            detail = "A debounced command sets its own time, so it takes no `after` or `at`."
            raise InvalidTime(detail)
        due_at = due_time(submission.after, submission.at, now)
        stage = _SCHEDULED if due_at > now else _READY
    traceparent, tracestate = tracing.split(trace)
    return {
        "id": id,
        "place": place,
        "tenant": submission.tenant,
        "key": key,
        "reference": submission.reference,
        "fingerprint": fingerprint,
        "payload": payload,
        "traceparent": traceparent,
        "tracestate": tracestate,
        "stage": stage,
        "ordering_key": ordering_key,
        "position": None,
        "due_at": due_at,
    }


def _timed_arrival(row: NewOperation, now: datetime) -> Arrival:
    if row["stage"] != _SCHEDULED or not (due_at := row["due_at"]):
        return Arrival(row["tenant"])
    return Arrival(row["tenant"], Delay.SHORT if due_at - now < SHORT_DELAY else Delay.LONG)


def _write(command: Declaration[Any], rows: list[NewOperation]) -> set[int]:
    ordered = [row for row in rows if row["ordering_key"] and row["stage"] != Stage.SCHEDULED]
    if not ordered and len(rows) <= idempotency.ROWS_PER_STATEMENT:
        return idempotency.insert(command, rows)
    with transaction.atomic(savepoint=False):
        positions = ordering.lock(Counter(row["ordering_key"] for row in ordered))
        for row in ordered:
            row["stage"] = Stage.BLOCKED
            row["position"] = positions[row["ordering_key"]]
            positions[row["ordering_key"]] += 1
        insert = debounce.insert if command.debounce else idempotency.insert
        clashes = insert(command, rows)
        ordering.advance(positions)
    return clashes


def _repeats(
    command: Declaration[P], submissions: Sequence[Submission[P]], rows: list[NewOperation]
) -> dict[int, Receipt | Refused]:
    """The answers for those rows whose keys already have an operation."""
    answers: dict[int, Receipt | Refused] = {}
    for row, first in idempotency.find(command.name, rows):
        payload = submissions[row["place"]].payload
        if first.fingerprint == row["fingerprint"] or _means_the_same(command, payload, first):
            status = Status.DEFERRED if first.was_deferred else Status.QUEUED
            status = Status.SCHEDULED if first.was_delayed else status
            answers[row["place"]] = Receipt(first.id, status, repeated=True)
        else:
            detail = "This key was already used with other contents."
            answers[row["place"]] = Refused(422, "Key already used", detail)
    return answers


def _key_in_use() -> Refused:
    return Refused(409, "Key in use", "The key's old record was being removed. Try again.", 1)


def _raise_any(
    command: Declaration[Any], answers: dict[int, Receipt | Refused], or_none: bool
) -> None:
    for answer in answers.values() if or_none else ():
        if isinstance(answer, Refused):
            _announce(command, [answer])
            raise answer


def _means_the_same(command: Declaration[P], payload: P, first: Existing) -> bool:
    """A request that is repeated after a deploy may give the same payload in a newer schema."""
    try:
        return command.load(first.payload, first.version).model_dump() == payload.model_dump()
    except ValueError:
        return False


def _announce(command: Declaration[Any], results: list[Receipt | Refused]) -> None:
    tally = Counter(map(_outcome, results))
    stored = {result: tally.pop(result) for result in ("accepted", "scheduled") if result in tally}
    for result, count in tally.items():
        counters.add("submissions", command.name, result, amount=count)

    def after_commit() -> None:
        for result, count in stored.items():
            counters.add("submissions", command.name, result, amount=count)
        if not admission.is_paused(command):
            wakeup.wake_relay_for_arrivals()
        if settings.DEBUG:
            hint.warn_if_nothing_runs(command)

    if stored:
        transaction.on_commit(after_commit)


def _outcome(result: Receipt | Refused) -> str:
    if isinstance(result, Refused):
        return str(result.status)
    if result.repeated:
        return "repeated"
    # Delayed work is counted as accepted when it falls due, since only then is it load.
    return "scheduled" if result.status == Status.SCHEDULED else "accepted"
