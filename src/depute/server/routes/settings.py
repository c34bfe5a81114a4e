from fastapi import APIRouter, Response

from depute.app.configuring import Configuration, Configuring, Section
from depute.app.probing import Probed, try_setting
from depute.app.requests import Data, Request
from depute.app.workspace import Workspace
from depute.core.config import Config
from depute.core.values import Json
from depute.server.replies import reply

PATH = "/api/settings/{section}/{name}"


class SettingChange(Request):
    revision: str
    """As it was read. If depute.yaml has changed since, the answer is 409."""
    fields: Data
    """The whole entry. A masked value that is sent back as it came stays as it is."""


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    configuring = Configuring(workspace.workflows)

    @router.get("/api/settings", response_model=Configuration)
    async def get_settings() -> Response:
        """The models and connections of depute.yaml, with every credential masked."""
        await workspace.reload()
        return reply(await configuring.read())

    @router.get("/api/settings/schema")
    async def get_settings_schema() -> Json:
        """The JSON Schema of depute.yaml."""
        return Config.model_json_schema()

    @router.put(PATH, response_model=Configuration)
    async def put_setting(section: Section, name: str, body: SettingChange) -> Response:
        """New credentials go to .env, and the entry refers to them."""
        await configuring.change(section, name, body.fields, body.revision)
        return await get_settings()

    @router.delete(PATH, response_model=Configuration)
    async def delete_setting(section: Section, name: str, revision: str) -> Response:
        await configuring.change(section, name, None, revision)
        return await get_settings()

    @router.post(f"{PATH}/test", response_model=Probed)
    async def test_setting(section: Section, name: str) -> Response:
        """One short question to a model, or a harmless request over a connection."""
        await workspace.reload(strictly=True)
        return reply(await try_setting(workspace.settings.current, section, name))
