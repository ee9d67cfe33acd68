"""Spans along the way of a command. They cost next to nothing until an SDK is installed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from opentelemetry import trace
from opentelemetry.trace import Link, Span, SpanKind
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

_tracer = trace.get_tracer("leveling")
_w3c = TraceContextTextMapPropagator()


def enabled() -> bool:
    return not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider)


def traceparent(given: str = "") -> str:
    """The given trace if it is well formed, or with none given, the current one."""
    context = _w3c.extract({"traceparent": given}) if given else None
    if not trace.get_current_span(context).get_span_context().is_valid:
        return ""
    carrier: dict[str, str] = {}
    _w3c.inject(carrier, context)
    return carrier.get("traceparent", "")


@contextmanager
def span(
    name: str, kind: SpanKind, traceparents: Iterable[str], attributes: dict[str, Any]
) -> Iterator[Span]:
    """A span that continues the trace of one operation, or links to those of a batch."""
    if not enabled():
        yield trace.INVALID_SPAN
        return
    origins = [_w3c.extract({"traceparent": each}) for each in set(traceparents) if each]
    with _tracer.start_as_current_span(
        name,
        context=origins[0] if len(origins) == 1 else None,
        kind=kind,
        attributes=attributes,
        links=[Link(trace.get_current_span(origin).get_span_context()) for origin in origins],
        # An exception's message may quote customer data.
        record_exception=False,
        set_status_on_exception=False,
    ) as started:
        yield started
