"""Record commands in the caller's transaction."""

from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from itertools import islice
from typing import Any
from urllib.parse import quote
from uuid import UUID

from django.db import transaction
from uuid_utils.compat import uuid7

from leveling.conf import config
from leveling.domain import submission as limits
from leveling.domain.declaration import Declaration
from leveling.domain.job import P
from leveling.domain.states import Stage, Status
from leveling.domain.submission import Receipt, Refused, Submission, check_text
from leveling.engine.gate import gate
from leveling.limits import doorbell
from leveling.store import intake, turns
from leveling.store.intake import Existing, Row
from leveling.telemetry import counters, tracing

ROWS_PER_STATEMENT = 2000


def accept_all(command: Declaration[P], submissions: Iterable[Submission[P]]) -> list[Receipt]:
    receipts: list[Receipt] = []
    rest = iter(submissions)
    with transaction.atomic(), gate.undone_on_error(command) as let_in:
        while chunk := list(islice(rest, ROWS_PER_STATEMENT)):
            results = accept_each(command, chunk)
            for submission, result in zip(chunk, results, strict=True):
                if isinstance(result, Receipt):
                    receipts.append(result)
                    let_in[submission.tenant] += not result.repeated
            for result in results:
                if isinstance(result, Refused):
                    raise result
    return receipts


def accept_each(
    command: Declaration[P], submissions: Sequence[Submission[P]]
) -> list[Receipt | Refused]:
    drafts = [_draft(command, each, place) for place, each in enumerate(submissions)]
    rows = [draft for draft in drafts if not isinstance(draft, Refused)]
    decisions = gate.admit(command, [row["tenant"] for row in rows])
    refusals: dict[UUID, Refused] = {}
    for row, decision in zip(rows, decisions, strict=True):
        if isinstance(decision, Refused):
            refusals[row["id"]] = decision
        else:
            row["stage"] = decision

    admitted = [row for row in rows if row["id"] not in refusals]
    new = _write(command, admitted)
    gate.take_back(command, Counter(row["tenant"] for row in admitted if row["id"] not in new))
    # Also of the refused: a key that was accepted before gets its first receipt, even now.
    others = [row for row in rows if row["id"] not in new]
    existing = intake.find(command.name, others) if others else {}

    def answer(submission: Submission[P], draft: Row | Refused) -> Receipt | Refused:
        if isinstance(draft, Refused):
            return draft
        if draft["id"] in new:
            return Receipt(draft["id"], _first_status(draft["stage"] == Stage.DEFERRED))
        if first := existing.get(draft["id"]):
            return _repeat(command, submission.payload, draft, first)
        return refusals.get(draft["id"]) or Refused(
            409, "Key in use", "The key's old record was being removed. Try again.", 1
        )

    results = list(map(answer, submissions, drafts))
    _announce(command, results)
    return results


def _draft(command: Declaration[P], submission: Submission[P], place: int) -> Row | Refused:
    try:
        return _row(command, submission, place)
    except Refused as refusal:
        return refusal


def _row(command: Declaration[P], submission: Submission[P], place: int) -> Row:
    if not submission.key:
        raise Refused(400, "Invalid submission", "The key is empty.")
    check_text("key", submission.key, limits.KEY_LENGTH)
    check_text("tenant", submission.tenant, limits.TENANT_LENGTH)
    check_text("reference", submission.reference, limits.REFERENCE_LENGTH)
    payload = command.dump(submission.payload)
    if len(payload.encode()) > (most := config().max_payload_bytes):
        raise Refused(413, "Too large", f"A command's payload may hold up to {most:,} bytes.")
    ordering_key = command.ordering(submission.payload) if command.ordering else ""
    if ordering_key:
        check_text("ordering key", ordering_key, limits.REFERENCE_LENGTH)
        ordering_key = f"{quote(submission.tenant, safe=':')}/{ordering_key}"
    return Row(
        id=uuid7(),
        place=place,
        tenant=submission.tenant,
        key=submission.key,
        reference=submission.reference,
        fingerprint=command.fingerprint(submission.payload),
        payload=payload,
        traceparent=tracing.traceparent(submission.traceparent),
        stage=Stage.READY,
        ordering_key=ordering_key,
        position=None,
    )


def _write(command: Declaration[Any], rows: list[Row]) -> set[UUID]:
    if not rows:
        return set()
    ordered = [row for row in rows if row["ordering_key"]]
    with transaction.atomic(savepoint=False) if ordered else nullcontext():
        positions = turns.hold(Counter(row["ordering_key"] for row in ordered))
        for row in ordered:
            row["stage"] = Stage.BLOCKED
            row["position"] = positions[row["ordering_key"]]
            positions[row["ordering_key"]] += 1
        new = intake.insert(
            rows,
            command=command.name,
            version=command.version,
            secret=command.secret,
            max_age=command.max_age,
        )
        turns.advance(positions)
    return new


def _repeat(command: Declaration[P], payload: P, row: Row, first: Existing) -> Receipt | Refused:
    if first.fingerprint == row["fingerprint"] or _means_the_same(command, payload, first):
        return Receipt(first.id, _first_status(first.was_deferred), repeated=True)
    return Refused(422, "Key already used", "This key was already used with other contents.")


def _means_the_same(command: Declaration[P], payload: P, first: Existing) -> bool:
    """A retry that straddles a deploy may spell the same command in a newer schema."""
    try:
        return command.load(first.payload, first.version).model_dump() == payload.model_dump()
    except ValueError:
        return False


def _first_status(deferred: bool) -> Status:
    return Status.DEFERRED if deferred else Status.QUEUED


def _announce(command: Declaration[Any], results: list[Receipt | Refused]) -> None:
    tally = Counter(
        str(r.status) if isinstance(r, Refused) else "repeated" if r.repeated else "accepted"
        for r in results
    )
    accepted = tally.pop("accepted", 0)
    for result, count in tally.items():
        counters.add("submissions", command.name, result, amount=count)

    def after_commit() -> None:
        counters.add("submissions", command.name, "accepted", amount=accepted)
        doorbell.ring()

    if accepted:
        transaction.on_commit(after_commit)
