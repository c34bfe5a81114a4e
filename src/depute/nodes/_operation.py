"""One operation of an OpenAPI document, as a signature and a way to write a request."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from depute.core.config import HEADER_NAME
from depute.core.errors import StepError
from depute.core.mapping import Signature
from depute.core.values import Json, as_text, encode
from depute.nodes._foreign import Schemas, as_list, as_map, resolve
from depute.nodes._request import PARAMETER, Request, fill_path, pairs

MAX_DESCRIPTION = 1_000

_FORM = "application/x-www-form-urlencoded"
_SEPARATORS = {"spaceDelimited": " ", "pipeDelimited": "|"}
_OWN_HEADERS = {
    *("accept", "authorization", "connection", "content-length", "content-type", "cookie"),
    *("host", "idempotency-key", "transfer-encoding"),
}


@dataclass(frozen=True)
class Place:
    """Where in a request one field goes. A field may have several places."""

    field: str
    name: str
    where: str  # path, query, header, body, or whole: the body itself
    style: str = "form"
    explode: bool = True


class Operation:
    def __init__(self, document: Json, method: str, path: str, given: Collection[str]) -> None:
        """`given` names the headers that the connection sets, which are no one else's to fill."""
        item = resolve(document["paths"][path], document)
        operation = as_map(item[method])
        self.method, self.path = method.upper(), path
        self.places: list[Place] = []
        self.media: str | None = None
        self._schemas = Schemas(document)
        self._fields: Json = {}
        self._required: list[str] = []
        self._body_required = False
        listed = (*as_list(item.get("parameters")), *as_list(operation.get("parameters")))
        self._add_parameters([resolve(one, document) for one in listed], given)
        self._add_body(resolve(operation.get("requestBody"), document))
        texts = (str(operation.get(word) or "").strip() for word in ("summary", "description"))
        description = "\n".join(filter(None, dict.fromkeys(texts)))[:MAX_DESCRIPTION]
        parameters = self._schemas.parameters(self._fields, self._required)
        self.signature = Signature(description or f"{self.method} {path}", parameters)

    def _add(self, name: str, where: str, schema: Any, required: bool, **style: Any) -> None:
        field = re.sub(r"[^A-Za-z0-9_.-]", "_", name)[:64]  # what providers take
        self.places.append(Place(field, name, where, **style))
        self._fields.setdefault(field, schema)
        self._required += [field] if required else []

    def _add_parameters(self, listed: list[Json], given: Collection[str]) -> None:
        found: dict[tuple[str, str], Json] = {("path", n): {} for n in PARAMETER.findall(self.path)}
        found |= {(str(one.get("in")), str(one.get("name"))): one for one in listed}
        for (where, name), parameter in found.items():
            if where not in ("path", "query", "header"):
                continue
            taken = name.lower() in _OWN_HEADERS or name.lower() in given
            if where == "header" and (taken or not HEADER_NAME.fullmatch(name)):
                continue
            as_json = next(iter(as_map(parameter.get("content")).values()), None)
            schema = as_map(as_map(as_json or parameter).get("schema"))
            if isinstance(parameter.get("description"), str):
                schema = schema | {"description": parameter["description"]}
            style = "json" if as_json else str(parameter.get("style", "form"))
            explode = bool(parameter.get("explode", style == "form"))
            required = where == "path" or parameter.get("required") is True
            self._add(name, where, schema, required, style=style, explode=explode)

    def _add_body(self, body: Json) -> None:
        if not (content := as_map(body.get("content"))):
            return
        usable = [kind for kind in content if re.search(r"[/+]json\b|^\*/\*", kind)]
        usable += [kind for kind in content if kind.startswith(_FORM)]
        if not usable:
            raise StepError(
                f"{self.method} {self.path} takes {', '.join(content)}, and only JSON and "
                "URL-encoded forms can be sent. Call it from a Python tool."
            )
        self.media = "application/json" if "*" in usable[0] else usable[0]
        self._body_required = body.get("required") is True
        schema = as_map(content[usable[0]]).get("schema")
        fields, required = self._schemas.fields(schema)
        for name, field in fields.items():
            self._add(name, "body", field, self._body_required and name in required)
        if not fields:
            self._add("body", "whole", as_map(schema) or {"type": "object"}, self._body_required)

    def request(self, payload: Json) -> Request:
        filled = [(place, payload[place.field]) for place in self.places if place.field in payload]
        in_path = {place.name: _joined(value) for place, value in filled if place.where == "path"}
        request = Request(self.method, fill_path(self.path, in_path))
        body: Any = {} if self._body_required else None
        for place, value in filled:
            if place.where == "query":
                request.query += self._query(place, value)
            elif place.where == "header" and value is not None:
                request.headers[place.name] = _header(place.field, as_text(_joined(value)))
            elif place.where == "body":
                body = (body or {}) | {place.name: value}
            elif place.where == "whole":
                body = value
        if self.media and body is not None:
            request.headers["Content-Type"] = self.media
            request.body = _form(body) if self.media.startswith(_FORM) else encode(body)
        return request

    def _query(self, place: Place, value: Any) -> list[tuple[str, str]]:
        if place.style == "json" and value is not None:
            return [(place.name, encode(value).decode())]
        if place.style == "deepObject":
            return list(_bracketed(place.name, value))
        if not place.explode:
            return list(pairs(place.name, _joined(value, _SEPARATORS.get(place.style, ","))))
        if isinstance(value, dict):  # its keys become parameters, and must not pose as the others
            taken = {other.name.casefold() for other in self.places if other is not place}
            free = {key: item for key, item in value.items() if key.casefold() not in taken}
            return [pair for key, item in free.items() for pair in pairs(key, item)]
        return list(pairs(place.name, value))


def _joined(value: Any, separator: str = ",") -> Any:
    if isinstance(value, dict):
        value = [part for pair in value.items() for part in pair]
    return separator.join(map(as_text, value)) if isinstance(value, list) else value


def _header(field: str, text: str) -> str:
    if not text.isprintable():
        raise StepError(f'Field "{field}" goes into a header, so it must be one line of text.')
    return text


def _bracketed(name: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _bracketed(f"{name}[{key}]", item)
    else:
        yield from pairs(name, value)


def _form(body: Any) -> bytes:
    return urlencode([p for k, v in as_map(body).items() for p in _bracketed(k, v)]).encode()
