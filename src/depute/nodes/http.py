import re
from collections.abc import Callable, Iterator
from typing import Any, Literal

from pydantic import field_validator

from depute.core.config import HttpConnection
from depute.core.mapping import Signature
from depute.core.node import Finding, Required
from depute.core.values import Json, encode
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call
from depute.nodes._request import PARAMETER, READS, Request, climbs, fill_path, pairs
from depute.nodes._sending import Sending
from depute.nodes._tool import ToolNode, check_connection, connection_of


class Http(ToolNode):
    """Makes one request to a web service."""

    type: Literal["http"] = "http"
    connection: Required
    method: Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    path: str = ""
    """Below the connection's base URL, with `{name}` for each parameter."""

    label = "HTTP"

    @field_validator("method", mode="before")
    @classmethod
    def _in_capitals(cls, method: Any) -> Any:
        return method.upper() if isinstance(method, str) else method

    def signature(self, catalog: Catalog) -> Signature:
        names = PARAMETER.findall(self.path)
        return Signature("", {"properties": {name: {} for name in names}}, open=True)

    def is_effect(self, catalog: Catalog) -> bool:
        return self.method not in READS

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        yield from check_connection(self.connection, HttpConnection, catalog)
        if "{{" in self.path:
            message = 'A path is not a template. Write {name} there, and map it under "inputs".'
            yield Finding(("path",), message)
        elif re.search("[{}]", PARAMETER.sub("", self.path)):
            yield Finding(("path",), "A brace has no partner. Write each parameter as {name}.")
        if re.match(r"(\w+:)?//", self.path) or climbs(self.path.partition("?")[0]):
            message = 'A path stays below the connection\'s "base_url". Write it as /orders/{id}.'
            yield Finding(("path",), message)

    async def call(self, call: Call) -> Any:
        return await send(call, self.connection, self.seconds, self._request)

    def _request(self, payload: Json) -> Request:
        request = Request(self.method, fill_path(self.path, payload))
        in_path = PARAMETER.findall(self.path)
        rest = {name: value for name, value in payload.items() if name not in in_path}
        if self.method in (*READS, "DELETE"):
            request.query = [pair for name, value in rest.items() for pair in pairs(name, value)]
        else:
            request.headers["Content-Type"], request.body = "application/json", encode(rest)
        return request


async def send(call: Call, name: str, seconds: float, write: Callable[[Json], Request]) -> Json:
    with Sending(name, seconds) as sending:
        from depute.nodes._clients.web import service_of

        request = write(call.payload)
        request.headers["Idempotency-Key"] = call.idempotency_key
        service = await service_of(call.run.env, connection_of(call.run.env, name, HttpConnection))
        return await service.call(request, sending)
