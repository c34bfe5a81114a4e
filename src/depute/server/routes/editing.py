import asyncio
from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import AfterValidator, BaseModel, Field, StringConstraints

from depute.app import inspection, transfer, views
from depute.app.editing import Winner
from depute.app.workspace import Workspace
from depute.core import verdicts
from depute.core.values import Json, nested_deeper
from depute.core.yamlfile import MAX_NESTING
from depute.server.replies import reply


def _shallow(data: Json) -> Json:
    if nested_deeper(data, MAX_NESTING):
        raise ValueError(f"Values are nested deeper than the limit of {MAX_NESTING}.")
    return data


WorkflowData = Annotated[Json, AfterValidator(_shallow)]


class NewWorkflow(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


class DraftChange(BaseModel):
    base: WorkflowData = Field(description="The draft's data as it was read.")
    data: WorkflowData = Field(description="The same data, changed.")
    winner: Winner = Field(None, description="Whose value stands where the file changed it too.")


class ImportedFile(BaseModel):
    text: str
    name: str = Field("imported.yaml", description="A single workflow takes its id from this.")


class PortQuestion(BaseModel):
    data: WorkflowData
    source: str
    path: list[str | int]
    targets: list[str] = Field(max_length=100)


class Pasted(BaseModel):
    text: str


class Fragment(BaseModel):
    data: Json


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    editing, look = workspace.editing, workspace.workflows.look

    @router.post("/api/workflows", response_model=views.Draft, status_code=201)
    async def create_workflow(body: NewWorkflow) -> Response:
        return reply(await editing.create(body.name), 201)

    @router.delete("/api/workflows/{id}", status_code=204)
    async def delete_workflow(id: str) -> None:
        """Its file goes and it is no longer served. One that another calls gets 409."""
        await editing.delete(id)

    @router.get("/api/workflows/{id}/draft", response_model=views.Draft)
    async def get_draft(id: str) -> Response:
        return reply(await look(views.draft, id))

    @router.patch("/api/workflows/{id}/draft", response_model=views.Draft)
    async def change_draft(id: str, body: DraftChange) -> Response:
        """Changes made to the file meanwhile are kept. One to the same value gets 409."""
        return reply(await editing.save(id, body.base, body.data, body.winner))

    @router.get("/api/workflows/{id}/draft/node", response_model=inspection.Inspection)
    async def inspect_node(id: str, node: str) -> Response:
        return reply(await inspection.inspect_fully(workspace.workflows, id, node))

    @router.get("/api/workflows/{id}/export", response_class=Response)
    async def export_workflow(id: str) -> Response:
        """The workflow with all that it calls, as one YAML file."""
        return Response(await editing.export(id), media_type="application/yaml")

    @router.post("/api/imports", response_model=transfer.Imported, status_code=201)
    async def import_workflows(body: ImportedFile) -> Response:
        """A taken id is renamed, with the references to it. A wiring error refuses the whole."""
        return reply(await editing.import_file(body.text, body.name), 201)

    @router.post("/api/wiring/port", response_model=verdicts.Verdicts)
    async def judge_port(body: PortQuestion) -> Response:
        """What may be linked to one port."""
        asked = (body.data, body.source, tuple(body.path), body.targets)
        return reply(await asyncio.to_thread(verdicts.judge, *asked))

    @router.post("/api/wiring/paste", response_model=Fragment)
    async def judge_paste(body: Pasted) -> Response:
        """The nodes in some YAML or JSON. A wiring error among them gets 422."""
        return reply({"data": await asyncio.to_thread(verdicts.pasted, body.text)})
