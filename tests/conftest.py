from contextlib import AsyncExitStack

import pytest
from hypothesis import settings

import depute
from depute.testing import ScriptedModel
from tests.support.files import write_workspace
from tests.support.postgres import postgres, postgres_server  # noqa: F401
from tests.support.services import mail_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
async def build(tmp_path):
    """Writes, opens and publishes a workspace. `model` plays its default model."""
    async with AsyncExitStack() as stack:

        async def opened(model=None, *, models=None, publish=True, **files):
            write_workspace(tmp_path, **files)
            models = {"default": model or ScriptedModel()} if models is None else models
            workspace = depute.Workspace(tmp_path, models=models, temporary=False)
            await stack.enter_async_context(workspace)
            if publish:
                await workspace.publish()
            return workspace

        yield opened


@pytest.fixture
async def mailbox():
    async with mail_server() as mailbox:
        yield mailbox
