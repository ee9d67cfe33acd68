"""Continue a caller's trace, and time the requests that submit work."""

import time
from collections.abc import Callable

from django.http import HttpRequest, HttpResponse
from opentelemetry import trace
from opentelemetry.trace import SpanKind, StatusCode

from leveling.telemetry import counters, tracing

View = Callable[[HttpRequest], HttpResponse]

_PROBES = ("/healthz", "/readyz", "/metrics")


def observe(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        started = time.monotonic()
        header = request.META.get("HTTP_TRACEPARENT")
        scope = tracing.Scope(tracing.well_formed(header) if header else "")
        token = tracing.scope.set(scope)
        try:
            if tracing.enabled() and _needs_a_span(request):
                response = _traced(get_response, request, scope.traceparent)
            else:
                response = get_response(request)
        finally:
            tracing.scope.reset(token)
        if scope.submits:
            status = response.status_code
            outcome = "accepted" if status < 400 else "refused" if status < 500 else "failed"
            counters.observe("accept", outcome, seconds=[time.monotonic() - started])
        return response

    return middleware


def route_of(request: HttpRequest) -> str:
    """The URL's pattern. The path itself may hold a secret link or a reference."""
    return f"/{request.resolver_match.route}" if request.resolver_match else "(no route)"


def _needs_a_span(request: HttpRequest) -> bool:
    """Not if the project's own instrumentation has already started one."""
    started = trace.get_current_span().get_span_context().is_valid
    return not started and not request.path_info.startswith(_PROBES)


def _traced(get_response: View, request: HttpRequest, traceparent: str) -> HttpResponse:
    with tracing.tracer.start_as_current_span(
        "HTTP", tracing.under(traceparent), SpanKind.SERVER, record_exception=False
    ) as span:
        response = get_response(request)
        span.update_name(f"{request.method} {route_of(request)}")
        span.set_attributes(
            {
                "http.request.method": request.method or "",
                "http.route": route_of(request),
                "http.response.status_code": response.status_code,
            }
        )
        if response.status_code >= 500:
            span.set_status(StatusCode.ERROR)
        return response
