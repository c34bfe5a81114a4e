"""An OTLP/HTTP receiver on loopback, which decodes the protobuf that it is sent."""

from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.test_utils import RawTestServer
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@dataclass
class Receiver:
    url: str = ""
    spans: list = field(default_factory=list)
    resources: list = field(default_factory=list)
    headers: list = field(default_factory=list)
    raw: bytes = b""

    def named(self, name):
        return [span for span in self.spans if span.name == name]

    def outline(self, parent=b"", depth=0):
        """The names as an indented tree, which leaves out any span whose parent is missing."""
        below = (span for span in self.spans if span.parent_span_id == parent)
        return "".join(
            f"{'  ' * depth}{span.name}\n{self.outline(span.span_id, depth + 1)}"
            for span in sorted(below, key=lambda span: span.start_time_unix_nano)
        )


def attributes(holder):
    return {pair.key: _value(pair.value) for pair in holder.attributes}


def _value(value):
    kind = value.WhichOneof("value")
    found = getattr(value, kind)
    return [_value(item) for item in found.values] if kind == "array_value" else found


@asynccontextmanager
async def otlp_receiver():
    receiver = Receiver()

    async def take(request):
        assert (request.path, request.content_type) == ("/v1/traces", "application/x-protobuf")
        body = await request.read()
        receiver.raw += body
        receiver.headers.append(request.headers)
        for batch in ExportTraceServiceRequest.FromString(body).resource_spans:
            receiver.resources.append(attributes(batch.resource))
            receiver.spans += [span for scope in batch.scope_spans for span in scope.spans]
        return web.Response(content_type="application/x-protobuf")

    async with RawTestServer(take) as server:
        receiver.url = f"http://127.0.0.1:{server.port}"
        yield receiver
