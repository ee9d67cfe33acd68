"""Send a chord's body once its header has ended, or report that it has failed.

Nothing counts the parts. The run waits for the header's step, as any run waits for a map, and each
part's result is in its operation.
"""

from contextlib import AbstractContextManager
from datetime import timedelta
from typing import Any
from uuid import UUID

from celery import Celery, states
from celery.exceptions import ChordError
from kombu.exceptions import OperationalError
from kombu.utils.encoding import safe_repr
from pydantic import BaseModel

from leveling.api import Command, command
from leveling.backends.celery.diverting import diverting, do_nothing
from leveling.backends.celery.message import Place, decode, encode
from leveling.backends.celery.outgoing import collecting, members_of
from leveling.backends.celery.runs import Addition, Header, digest
from leveling.core import registry
from leveling.core.job import Job
from leveling.core.outcomes import Reject, Skip, Throttled
from leveling.core.steps import StepKind
from leveling.core.submission import Refused, Submission
from leveling.db.sql import atomic, is_outage
from leveling.models import OutboxEntry, Step
from leveling.outbox.ending import RUN_ENDED
from leveling.workflows import growing
from leveling.workflows.growing import NewStep

REPORT = "celery.chord-error"
SHORTEST_PAUSE, LONGEST_PAUSE = timedelta(seconds=1), timedelta(seconds=30)


class Join(BaseModel):
    run: UUID
    step: UUID


class Failure(Join):
    reason: str
    of_the_body: bool = False


class Part:
    """A task in a header. It takes the value that Celery would give to the result backend."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.result: dict[str, str] | None = None
        """For its operation, if it is the last of its chain and has succeeded."""

    def listening(self, backend: Any) -> AbstractContextManager[None]:
        return diverting(backend, on_chord_part_return=self._note, add_to_chord=do_nothing)

    def failure(self, error: BaseException) -> str:
        return f"Dependency {self.id} raised {_described(error)}"

    def _note(self, request: Any, state: str, result: Any, **_: Any) -> None:
        if state == states.SUCCESS:
            self.result = {"id": str(request.id), "value": encode(result)}


def declare(app: Celery) -> Command[Join]:
    options: dict[str, Any] = {"owner": "operator", "time_limit": timedelta(minutes=10)}

    # Its reason quotes an error. It may wait for as long as the rest of the header takes.
    # It has no transaction, which one failed query of an errback would break.
    @command(REPORT, repeatable=True, secret=True, objective=timedelta(days=7), **options)
    def report(job: Job[Failure]) -> None:
        """Marks the body of a Celery chord as failed, and calls its errbacks."""
        _report(app, job)

    # The receivers of Celery's signals may do what no rollback undoes.
    @command("celery.chord-join", own_transaction=True, **options)
    def join(job: Job[Join]) -> bool:
        """Sends the body of a Celery chord, with the results of its header."""
        return _join(app, job.payload)

    return join


def fail(addition: Addition, chord: Join | Place, reason: str, of_the_body: bool = False) -> None:
    """Only the first failure of a chord is reported."""
    step = addition.step(NewStep(chord.run, StepKind.LINK, REPORT))
    failure = Failure(run=chord.run, step=chord.step, reason=reason, of_the_body=of_the_body)
    addition.submit(
        step, registry.commands[REPORT], Submission(failure, digest(chord.step, of_the_body))
    )


def _join(app: Celery, chord: Join) -> bool:
    header, addition = _header(chord), Addition()
    _hold_open(header.after.run, chord.run)
    sent = _send_body(app, chord, header, addition)
    try:
        addition.write()
    except Refused as refusal:
        raise Reject(f"the chord's body was refused: {refusal}") from None
    return sent


def _send_body(app: Celery, chord: Join, header: Header, addition: Addition) -> bool:
    try:
        results = _results(chord, header)
    except ChordError as error:
        fail(addition, chord, str(error))
        return False
    try:
        with collecting() as sent:
            app.signature(decode(header.body)).delay(results)
    except Exception as error:
        # kombu's error is from the broker, for a body that is not on Leveling.
        if is_outage(error) or isinstance(error, OperationalError):
            raise
        fail(addition, chord, f"Callback error: {_described(error)}", of_the_body=True)
        return False
    if sent:
        addition.follow(header.after, members_of(sent))
    return True


def _report(app: Celery, job: Job[Failure]) -> None:
    chord = job.payload
    # As in Celery, the errbacks run after the rest of the header. A dead letter wakes no run.
    if growing.is_moving(Step.objects.filter(pk=chord.step)):
        waited = job.now - job.received_at
        raise Throttled(min(max(waited / 10, SHORTEST_PAUSE), LONGEST_PAUSE))
    header, addition = _header(chord), Addition()
    if not chord.of_the_body and _is_complete(chord, header):
        return
    with (
        collecting() as sent,
        diverting(app.backend, on_chord_part_return=do_nothing),
        # Celery revokes a body that is a group, which a replay may still lead to.
        diverting(app.control, revoke=do_nothing),
    ):
        try:
            raise ChordError(chord.reason)
        except ChordError as error:
            app.backend.chord_error_from_stack(app.signature(decode(header.body)), error)
    for index, errbacks in enumerate(sent):
        addition.link(header.after.root, digest(job.id, index), errbacks.members)
    if header.after.in_header:
        fail(addition, header.after, chord.reason)
    with atomic():
        _hold_open(header.after.root, header.after.run, chord.run)
        addition.write()


def _described(error: BaseException) -> str:
    return safe_repr(error)[:1000].encode(errors="replace").decode()


def _header(chord: Join) -> Header:
    data = Step.objects.filter(pk=chord.step).values_list("data", flat=True).first()
    if data is None:
        raise Skip(RUN_ENDED)
    return Header.model_validate_json(data)


def _hold_open(*runs: UUID) -> None:
    if not growing.hold_open(runs):
        raise Skip(RUN_ENDED)


def _results(chord: Join, header: Header) -> list[Any]:
    """Raises ChordError if a part has none."""
    parts = (each for each in growing.results(chord.step) if isinstance(each, dict))
    values, used = {each["id"]: each["value"] for each in parts}, set()

    def read(part: Any) -> Any:
        if isinstance(part, list):
            return list(map(read, part))
        if part not in values:
            raise ChordError(f"Dependency {part} ended with no result")
        used.add(part)
        return decode(values[part])

    # The rest were added with `add_to_chord`.
    results = read(header.parts) + [decode(values[id]) for id in values if id not in used]
    if growing.any_failed([chord.step]):
        raise ChordError("A task of the header was cancelled")
    return results


def _is_complete(chord: Join, header: Header) -> bool:
    """A replay may have come before the report."""
    try:
        _results(chord, header)
    except ChordError:
        return False
    return not OutboxEntry.objects.filter(step_id=chord.step).exists()
