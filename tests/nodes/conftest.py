import pytest

from tests.support.services import Recorder, serving


@pytest.fixture
async def service():
    recorder = Recorder()
    async with serving(recorder) as recorder.url:
        yield recorder
