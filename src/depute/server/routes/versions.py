from typing import Annotated

from fastapi import APIRouter, Path, Query, Response
from pydantic import Field

from depute.app import history, releases, trial
from depute.app.requests import Request
from depute.app.workspace import Workspace
from depute.core.records import Page
from depute.server.replies import reply
from depute.store.versions import Version

PATH = "/api/workflows/{id}"

Side = Annotated[int | None, Query(ge=1, description="A version. Left out, it is the draft.")]


class PublishRequest(Request):
    together: list[str] | None = Field(None, max_length=1000)
    """Other workflows to publish in the same step, all or none."""


class RestoreRequest(Request):
    discard: str | None = None
    """The hash of the draft, to agree to replace one that was never published."""


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    look = workspace.workflows.look

    @router.post(f"{PATH}/publish/preview", response_model=releases.Release)
    async def preview_publishing(id: str, body: PublishRequest) -> Response:
        """Changes nothing. With no `together`, it includes every draft that this one needs."""
        await workspace.reload(strictly=True)
        return reply(await look(releases.preview, id, body.together))

    @router.post(f"{PATH}/publish", response_model=Page[Version])
    async def publish_workflow(id: str, body: PublishRequest | None = None) -> Response:
        """The new versions. A draft that has not changed gets none."""
        together = body.together if body else None
        return reply(Page(await workspace.publish(id, *(together or ()))))

    @router.get(f"{PATH}/versions", response_model=history.History)
    async def list_versions(id: str) -> Response:
        return reply(await look(history.history, id))

    @router.get(f"{PATH}/compare", response_model=history.Comparison)
    async def compare_versions(id: str, before: Side = None, after: Side = None) -> Response:
        return reply(await look(history.compare, id, before, after))

    @router.post(f"{PATH}/versions/{{number}}/restore", response_model=history.Restored)
    async def restore_version(
        id: str, number: Annotated[int, Path(ge=1)], body: RestoreRequest
    ) -> Response:
        """Make a version the draft. What is live does not change until that is published."""
        return reply(await look(history.restore, workspace.folder, id, number, body.discard))

    @router.get(f"{PATH}/used-by", response_model=Page[releases.Use])
    async def list_callers(id: str) -> Response:
        return reply(Page(await look(releases.used_by, id)))

    @router.get(f"{PATH}/trial", response_model=trial.Trial)
    async def get_trial(id: str) -> Response:
        """What the test chat needs in order to run the draft."""
        return reply(await look(trial.trial, workspace.folder, id))
