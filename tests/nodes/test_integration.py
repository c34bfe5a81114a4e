import json
from typing import Annotated, Literal

import pytest
from aiohttp import web
from fastapi import FastAPI, Header, HTTPException, Query
from pydantic import BaseModel

from depute.testing import ScriptedModel, call
from tests.support.files import agent, flow
from tests.support.services import Recorder, serving, serving_app
from tests.support.tools import converse, static, step_of

PETS = """
openapi: 3.0.3
info: {title: Pets, version: 2027-01-02}
servers: [{url: /elsewhere}]
paths:
  /owners/{owner}/pets:
    parameters: [{$ref: "#/components/parameters/Owner"}]
    post:
      operationId: pets.add
      summary: Adds a pet.
      requestBody: {$ref: "#/components/requestBodies/Pet"}
      responses: {201: {description: Added.}}
    get:
      parameters:
        - {name: tags, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: age, in: query, style: deepObject, schema: {type: object}}
        - {name: more, in: query, schema: {type: object}}
        - {name: shop, in: query, schema: {type: string}}
        - {name: "page[size]", in: query, schema: {type: integer}}
  /notes:
    put:
      operationId: note
      requestBody:
        content:
          application/x-www-form-urlencoded: {schema: {properties: {text: {type: string}}}}
    post:
      operationId: upload
      requestBody: {content: {multipart/form-data: {}}}
components:
  parameters:
    Owner: {name: owner, in: path, required: true, schema: {type: string}}
  requestBodies:
    Pet: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}
  schemas:
    Named:
      required: [id, name]
      properties: {id: {type: integer, readOnly: true}, name: {type: string, example: Rex}}
    Pet:
      allOf:
        - $ref: "#/components/schemas/Named"
        - required: [nullable]
          properties:
            owner: {type: string}
            nullable: {type: string, nullable: true}
            kilos: {type: number, minimum: 0, exclusiveMinimum: true}
            mother: {$ref: "#/components/schemas/Pet"}
    Unused: {type: string}
"""


class Line(BaseModel):
    sku: str
    count: int = 1


class Order(BaseModel):
    lines: list[Line]
    speed: Literal["slow", "fast"] | None = None


app = FastAPI()


@app.post("/customers/{customer}/orders", operation_id="place_order")
def place_order(customer: str, order: Order, x_note: Annotated[str, Header()] = ""):
    """Places an order."""
    return {"customer": customer, "note": x_note} | order.model_dump()


@app.get("/stock", operation_id="stock")
def stock(sku: Annotated[list[str], Query()], x_key: Annotated[str, Header()]):
    if "gone" in sku:
        raise HTTPException(404, "No such product.")
    return dict.fromkeys(sku, x_key == "k")


def config(url, openapi, **more):
    return {"connections": {"api": {"type": "http", "base_url": url, "openapi": openapi, **more}}}


def integration(*operations, **fields):
    return {"type": "integration", "connection": "api", "operations": operations, **fields}


@pytest.fixture
def pets(service, tmp_path):
    (tmp_path / "pets.yaml").write_text(PETS)
    return config(service.url, "pets.yaml")


async def test_a_fastapi_app_is_called_through_its_own_document(build):
    lines = [{"sku": "a", "count": "2"}]
    async with serving_app(app) as url:
        tools, results = await converse(
            build,
            call("place_order", customer="other", lines=lines, **{"x-note": "hi"}),
            call("stock", sku=["a b", "c&d"]),
            call("stock", sku=["gone"]),
            call("place_order", lines=[{}]),
            call("place_order", lines=lines, **{"x-note": "hi\r\nX-Key: mine"}),
            config=config(url, f"{url}/openapi.json", headers={"X-Key": "k"}),
            api=integration("place_order", "stock", inputs=static(customer="c1")),
        )
    assert "Places an order." in tools["place_order"].description
    assert list(tools["place_order"].parameters["properties"]) == ["x-note", "lines", "speed"]
    assert list(tools["stock"].parameters["properties"]) == ["sku"]
    placed = {"customer": "c1", "note": "hi", "lines": [{"sku": "a", "count": 2}], "speed": None}
    assert [result["body"] for result in results[:2]] == [placed, {"a b": True, "c&d": True}]
    errors = [result["error"] for result in results[2:]]
    assert "No such product." in errors[0] and '"sku" is required' in errors[1]
    assert "one line" in errors[2]


async def test_a_3_0_document_with_references(build, pets, service):
    pet = {"name": "Rex", "nullable": None, "mother": {"name": "Bo", "nullable": None}}
    tools, results = await converse(
        build,
        call("pets_add", **pet, owner="other"),
        call("pets_add", **pet, kilos=0),
        config=pets,
        api=integration("pets.add", inputs=static(owner="o1")),
    )
    schema = tools["pets_add"].parameters
    assert list(schema["properties"]) == ["name", "nullable", "kilos", "mother"]
    assert (schema["required"], sorted(schema["$defs"])) == (["name", "nullable"], ["Named", "Pet"])
    assert [request.path for request in service.requests] == ["/owners/o1/pets"]
    assert json.loads(service.bodies[0]) == pet | {"owner": "o1"}
    assert 'Field "kilos"' in results[1]["error"]


async def test_query_styles_and_forms(build, pets, service):
    asked = {
        "tags": ["a", "b"],
        "age": {"over": 2},
        "more": {"shop": "s2", "x": 1},
        "page_size_": 5,
    }
    await converse(
        build,
        call("my_GET_owners_owner_pets", owner="o1", **asked),
        call("my_note", text="a&b=c"),
        config=pets,
        api=integration("GET /owners/{owner}/pets", "note", name="my", inputs=static(shop="s1")),
    )
    query = [("tags", "a,b"), ("age[over]", "2"), ("x", "1"), ("shop", "s1"), ("page[size]", "5")]
    assert list(service.requests[0].query.items()) == query
    assert service.bodies == ["", "text=a%26b%3Dc"]


@pytest.mark.parametrize(
    ("operation", "document", "said"),
    [
        ("pets.ad", PETS, 'Did you mean "pets.add"?'),
        ("upload", PETS, "multipart/form-data"),
        ("note", "swagger: '2.0'", "not OpenAPI 3"),
        ("note", "{", "neither JSON nor YAML"),
        ("note", "a: &a [*a]", "over 3,000,000 values"),
    ],
    ids=["misspelt", "multipart", "swagger", "unreadable", "endless"],
)
async def test_what_cannot_be_used_is_explained(build, pets, tmp_path, operation, document, said):
    (tmp_path / "pets.yaml").write_text(document)
    workspace = await build(config=pets, main=flow(tool=integration(operation)))
    assert said in (await step_of(workspace))["error"]


async def test_a_document_on_another_server_is_read_once_and_gets_no_credentials(build, service):
    async def answer(request):
        return web.Response(text=PETS)

    library = Recorder()
    library.answer = answer
    async with serving(library) as url:
        api = config(service.url, f"{url}/pets.yaml", headers={"X-Key": "k"})
        workspace = await build(config=api, main=flow(tool=integration("note")))
        steps = [await step_of(workspace) for _ in range(2)]
    assert [(step["ok"], step["effect"]) for step in steps] == [(True, True)] * 2
    assert [request.headers.get("X-Key") for request in library.requests] == [None]
    assert service.requests[0].headers["X-Key"] == "k"


async def test_tools_that_could_not_be_listed_are_tried_again_on_the_next_run(
    build, pets, tmp_path
):
    model = ScriptedModel(*[call("note"), lambda request: request.messages[-1].content] * 2)
    workspace = await build(model, config=pets, main=flow(a=agent("api"), api=integration("note")))
    (tmp_path / "pets.yaml").unlink()
    assert "No such file" in (await workspace.run("main")).reply
    (tmp_path / "pets.yaml").write_text(PETS)
    assert json.loads((await workspace.run("main")).reply)["status"] == 200
