"""Which request or operation the running code serves, and in which W3C trace."""

import re
from contextvars import ContextVar
from dataclasses import dataclass
from uuid import UUID

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.trace import NonRecordingSpan, Span, SpanContext, TraceFlags

UNTRACED = "-"
"""Unlike an empty traceparent, this never stands for the trace of the code that reads it."""

# A later version may add fields, which are ignored.
_TRACEPARENT = re.compile(
    r"(?:00(?=.{53}$)|(?!00|ff)[0-9a-f]{2})-((?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2})"
    r"(?:-.*)?"
)

tracer = trace.get_tracer("leveling")


@dataclass(slots=True)
class Scope:
    traceparent: str = ""
    operation_id: UUID | None = None
    submits: bool = False


scope: ContextVar[Scope | None] = ContextVar("leveling_scope", default=None)


def enabled() -> bool:
    """Whether the project has installed an SDK. Until it does, no span is made at all."""
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def submitting() -> str:
    """Mark this request as one that submits work, and return its `Submission.traceparent`.

    Only needed where another thread does the submitting, as inside `together`.
    """
    if present := scope.get():
        present.submits = True
    return current() or UNTRACED


def current() -> str:
    if enabled() and (found := traceparent_of(trace.get_current_span())):
        return found
    present = scope.get()
    return present.traceparent if present else ""


def well_formed(traceparent: str) -> str:
    match = _TRACEPARENT.fullmatch(traceparent)
    return f"00-{match[1]}" if match else ""


def traceparent_of(span: Span) -> str:
    ids = span.get_span_context()
    return (
        f"00-{ids.trace_id:032x}-{ids.span_id:016x}-{ids.trace_flags:02x}" if ids.is_valid else ""
    )


def ids_of(traceparent: str) -> SpanContext:
    _, trace_id, span_id, flags = traceparent.split("-")
    return SpanContext(int(trace_id, 16), int(span_id, 16), True, TraceFlags(int(flags, 16)))


def under(traceparent: str) -> Context:
    """The context for a span that continues this trace or, with none, starts a new one."""
    if not traceparent:
        return Context()
    return trace.set_span_in_context(NonRecordingSpan(ids_of(traceparent)), Context())
