"""Export traces by OTLP, when the standard variables name somewhere to send them."""

import os

from django.core.exceptions import ImproperlyConfigured

# The SDK would keep 128, which is fewer than the operations of one batch.
MOST_LINKS = 1000


def export_traces() -> None:
    if not _setting("ENDPOINT") or os.environ.get("OTEL_TRACES_EXPORTER") == "none":
        return
    if _setting("PROTOCOL") not in ("", "http/protobuf"):
        raise ImproperlyConfigured("OTEL_EXPORTER_OTLP_PROTOCOL must be http/protobuf.")

    # Imported here, so that a site that exports nothing does not load them in every process.
    from celery.signals import worker_process_shutdown
    from opentelemetry import trace
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    os.environ.setdefault("OTEL_SERVICE_NAME", "leveling")
    os.environ.setdefault("OTEL_SPAN_LINK_COUNT_LIMIT", str(MOST_LINKS))
    provider = TracerProvider()
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
    trace.set_tracer_provider(provider)
    # A pool's child leaves without running the handlers of atexit.
    worker_process_shutdown.connect(lambda **_: provider.force_flush(2000), weak=False)


def _setting(name: str) -> str:
    names = (f"OTEL_EXPORTER_OTLP_TRACES_{name}", f"OTEL_EXPORTER_OTLP_{name}")
    return next(filter(None, map(os.environ.get, names)), "")
