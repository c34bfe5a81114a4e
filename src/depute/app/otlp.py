"""Sends spans through OpenTelemetry's SDK."""

import logging
from collections.abc import Mapping
from importlib.metadata import version

from opentelemetry import trace
from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.sdk.trace.id_generator import IdGenerator
from opentelemetry.sdk.trace.sampling import Decision

from depute.app.spans import Span, span_of
from depute.core.errors import DeputeError
from depute.core.secrets import Scrubber
from depute.core.values import Json, as_text
from depute.engine.tree import Tree

CONTENT_VARIABLE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
MAX_CONTENT_CHARACTERS = 32_000  # a receiver refuses a whole batch that is too large

log = logging.getLogger(__name__)


class _GivenIds(IdGenerator):
    span: Span

    def generate_span_id(self) -> int:
        return self.span.id

    def generate_trace_id(self) -> int:
        return self.span.trace


class Sender:
    """Its provider is not the global one, which would switch on other libraries' own spans."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        wanted = variables.get(CONTENT_VARIABLE, "").strip().lower()
        self._sends_content = wanted in ("true", "span_only", "span_and_event")
        self._ids = _GivenIds()
        named = Resource.create({"service.name": "depute"})
        resource = named.merge(OTELResourceDetector().detect())
        try:
            self._provider = TracerProvider(None, resource, False, id_generator=self._ids)
            self._provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter()))
        except ValueError as error:
            raise DeputeError(f"An OTEL_* variable cannot be used: {error}") from None
        self._tracer = self._provider.get_tracer("depute", version("depute"))

    def observe(self, tree: Tree, entries: list[Json]) -> None:
        try:
            for entry in entries:
                if span := span_of(tree, entry):
                    self._send(span, tree.env.scrubber)
        except Exception:
            log.exception("Some spans of run %s were not sent", tree.id)

    def close(self) -> None:
        self._provider.shutdown()

    def _send(self, span: Span, scrubber: Scrubber) -> None:
        self._ids.span = span
        kind = trace.SpanKind.CLIENT if span.is_client else trace.SpanKind.INTERNAL
        name, start = scrubber.text(span.name), int(span.start * 1e9)
        sent = self._tracer.start_span(name, self._parent(span), kind, start_time=start)
        if not sent.is_recording():
            return
        found = {key: value for key, value in span.attributes.items() if value is not None}
        if self._sends_content:
            content = scrubber.value(span.content).items()
            found |= {k: as_text(v)[:MAX_CONTENT_CHARACTERS] for k, v in content if v is not None}
        sent.set_attributes(scrubber.value(found))
        if "error.type" in found:
            why = scrubber.text(span.error or "") if self._sends_content else None
            sent.set_status(trace.StatusCode.ERROR, why)
        sent.end(int(span.end * 1e9))

    def _parent(self, span: Span) -> Context:
        """The root ends last, so each span works out how the root will be sampled."""
        if span.parent is None:
            return Context()
        root = self._provider.sampler.should_sample(Context(), span.trace, span.name)
        flags = trace.TraceFlags(int(root.decision is Decision.RECORD_AND_SAMPLE))
        parent = trace.SpanContext(span.trace, span.parent, False, flags)
        return trace.set_span_in_context(trace.NonRecordingSpan(parent), Context())
