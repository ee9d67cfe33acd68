"""The spans of a command's way, named by OpenTelemetry's messaging conventions.

A span never records an error's message, which may quote a customer.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from datetime import datetime
from typing import Any, Self
from uuid import UUID

from opentelemetry import trace
from opentelemetry.trace import Link, Span, SpanKind, StatusCode

from leveling.conf import config
from leveling.core.declaration import Declaration
from leveling.core.entry import Entry
from leveling.core.job import Job
from leveling.core.outcomes import ABSENT, Outcome
from leveling.core.submission import Receipt, Refused, Submission
from leveling.telemetry import tracing
from leveling.telemetry.tracing import Scope, tracer

# For the threads that make an operation's calls, which do not inherit the worker's context.
_running: dict[UUID, str] = {}


class Creation:
    """One span for each request whose submissions are being accepted together."""

    def __init__(self, command: Declaration[Any], submissions: Sequence[Submission[Any]]) -> None:
        own = tracing.submitting()
        given = [submission.traceparent or own for submission in submissions]
        checked = {context: tracing.well_formed(*tracing.split(context)) for context in set(given)}
        self.trace_contexts = [checked[context] for context in given]
        self._spans: dict[str, Span] = {}
        if tracing.enabled():
            self._origins = self.trace_contexts
            for origin in set(self._origins):
                name, attributes = _messaging("create", command)
                context = tracing.under(origin)
                self._spans[origin] = tracer.start_span(
                    name, context, SpanKind.PRODUCER, attributes
                )
            self.trace_contexts = [tracing.context_of(self._spans[o]) for o in self._origins]

    def end(self, results: Sequence[Receipt | Refused]) -> None:
        if not self._spans:
            return
        answers = defaultdict(list)
        for origin, result in zip(self._origins, results, strict=True):
            answers[origin].append(result)
        for origin, span in self._spans.items():
            if len(answers[origin]) == 1:
                span.set_attributes(_answer(answers[origin][0]))
            else:
                span.set_attribute("messaging.batch.message_count", len(answers[origin]))
            span.end()


def note_receipt(receipt: Receipt, span: Span | None = None) -> None:
    """On the request's own span, since an app may answer a repeat without asking the engine."""
    if tracing.enabled():
        (span or trace.get_current_span()).set_attributes(_answer(receipt))


@contextmanager
def sending(messages: Iterable[Any]) -> Iterator[None]:
    """Around the publication of messages, each with a command, epoch, size and trace contexts."""
    with ExitStack() as spans:
        for message in messages if tracing.enabled() else ():
            name, attributes = _messaging("send", message.command)
            attributes |= _batch(message.epoch, message.size)
            spans.enter_context(_span(name, SpanKind.CLIENT, message.trace_contexts, attributes))
        yield


@contextmanager
def processing(
    command: Declaration[Any], epoch: UUID, entries: Collection[Entry], taken_at: datetime
) -> Iterator[None]:
    """A batch's span links to its operations' traces, and each of those gets a span of its own."""
    with ExitStack() as stack:
        if len(entries) == 1:
            (only,) = entries
            stack.enter_context(serving(only))
        if tracing.enabled():
            name, attributes = _messaging("process", command)
            attributes["leveling.worker.version"] = config().release
            origins = list(map(_stored_context, entries))
            of_batch = attributes | _batch(epoch, len(entries))
            batch = stack.enter_context(_span(name, SpanKind.CONSUMER, origins, of_batch))
            for entry in entries:
                span = batch
                if len(entries) > 1:
                    context, links = (
                        tracing.under(_stored_context(entry)),
                        [Link(batch.get_span_context())],
                    )
                    span = tracer.start_span(f"run {command.name}", context, links=links)
                    stack.callback(span.end)
                if span.is_recording():
                    span.set_attributes(attributes | _operation(entry, taken_at))
                _running[entry.id] = tracing.context_of(span)
                stack.callback(_running.pop, entry.id, None)
        yield


class calling:
    """Around a run of a handler or a reconciler. Set `result` to what that returned."""

    def __init__(
        self, command: Declaration[Any], jobs: Sequence[Job[Any]], *, reconciling: bool
    ) -> None:
        self.command, self.jobs, self.reconciling = command, jobs, reconciling
        self.result: Any = None
        self._context: AbstractContextManager[Any] = self._as_operation()
        if command.dependency and tracing.enabled():
            self._context = self._traced(command.dependency.name)

    def __enter__(self) -> Self:
        self._context.__enter__()
        return self

    def __exit__(self, *error: Any) -> None:
        self._context.__exit__(*error)

    def _as_operation(self) -> AbstractContextManager[None]:
        return serving(self.jobs[0]) if len(self.jobs) == 1 else nullcontext()

    @contextmanager
    def _traced(self, dependency: str) -> Iterator[None]:
        name = f"{'reconcile' if self.reconciling else 'call'} {dependency}"
        attributes: dict[str, Any] = {"peer.service": dependency}
        if len(self.jobs) == 1:
            attributes["leveling.operation.id"] = str(self.jobs[0].id)
        else:
            attributes["messaging.batch.message_count"] = len(self.jobs)
        origins = [_running.get(job.id, "") for job in self.jobs]
        with self._as_operation(), _span(name, SpanKind.CLIENT, origins, attributes) as span:
            outcome = "in doubt"
            try:
                yield
                if self.result is ABSENT:
                    outcome = "absent"
                elif not (self.reconciling and self.result is None):
                    outcome = "succeeded"
            except Outcome as error:
                outcome = type(error).__name__.lower()
                raise
            finally:
                span.set_attribute("leveling.dependency.result", outcome)


def _stored_context(operation: Entry | Job[Any]) -> str:
    return tracing.join(operation.traceparent, operation.tracestate)


class serving:
    """What is logged or submitted in this block belongs to the operation.

    A class, since a generator would cost a quick job a tenth of its time.
    """

    def __init__(self, operation: Entry | Job[Any]) -> None:
        self._scope = Scope(_stored_context(operation), operation.id)

    def __enter__(self) -> None:
        self._token = tracing.scope.set(self._scope)

    def __exit__(self, *_: object) -> None:
        tracing.scope.reset(self._token)


@contextmanager
def _span(
    name: str, kind: SpanKind, trace_contexts: Iterable[str], attributes: dict[str, Any]
) -> Iterator[Span]:
    """Continues the trace of a lone origin, and links to those of several."""
    origins = set(trace_contexts)
    parent = next(iter(origins)) if len(origins) == 1 else ""
    links = [Link(tracing.ids_of(origin)) for origin in origins if origin and not parent]
    with tracer.start_as_current_span(
        name,
        tracing.under(parent),
        kind,
        attributes,
        links,
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            yield span
        except BaseException as error:
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(StatusCode.ERROR)
            raise


def _messaging(operation: str, command: Declaration[Any]) -> tuple[str, dict[str, Any]]:
    queue = f"{config().queue_prefix}{command.queue_name}"
    return f"{operation} {queue}", {
        "messaging.system": "rabbitmq",
        "messaging.operation.name": operation,
        "messaging.operation.type": operation,
        "messaging.destination.name": queue,
        "leveling.command": command.name,
        "leveling.priority": str(command.priority),
    }


def _batch(epoch: UUID, size: int) -> dict[str, Any]:
    return {"messaging.message.id": str(epoch)} | (
        {"messaging.batch.message_count": size} if size > 1 else {}
    )


def _operation(entry: Entry, taken_at: datetime) -> dict[str, Any]:
    queued_at = max(entry.received_at, entry.due_at)
    return {
        "leveling.operation.id": str(entry.id),
        "leveling.queued_at": queued_at.isoformat(),
        "leveling.taken_at": taken_at.isoformat(),
        "leveling.age": (taken_at - queued_at).total_seconds(),
        "leveling.attempt": entry.attempts + 1,
    }


def _answer(result: Receipt | Refused) -> dict[str, Any]:
    if isinstance(result, Refused):
        return {"leveling.idempotency.result": "conflict" if result.status == 422 else "refused"}
    return {
        "leveling.idempotency.result": "repeated" if result.repeated else "new",
        "leveling.operation.id": str(result.operation_id),
    }
