from contextlib import AsyncExitStack

import pytest

from tests.support.hosting import hosting


@pytest.fixture
async def host(build):
    """Like `build`, and serves the workspace."""
    async with AsyncExitStack() as stack:

        async def served(model=None, **files):
            return await stack.enter_async_context(hosting(await build(model, **files)))

        yield served
