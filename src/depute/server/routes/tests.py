from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import BaseModel, StringConstraints

from depute.app.workspace import Workspace
from depute.core.values import Json
from depute.server.replies import reply
from depute.testing import cases
from depute.testing.saving import SavedTest, save_as_test


class NewTest(BaseModel):
    name: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    @router.post("/api/runs/{id}/test", response_model=SavedTest, status_code=201)
    async def save_run_as_test(id: str, body: NewTest) -> Response:
        """Writes a new file in tests/, with the run's tool results as its mocks."""
        return reply(await save_as_test(workspace, id, body.name), 201)

    @router.get("/schemas/tests.json", openapi_extra={"security": []})
    async def tests_schema() -> Json:
        return cases.schema()
