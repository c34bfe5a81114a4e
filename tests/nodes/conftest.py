import pytest

from tests.support.services import Recorder, mail_server, serving


@pytest.fixture
async def service():
    recorder = Recorder()
    async with serving(recorder) as recorder.url:
        yield recorder


@pytest.fixture
async def mailbox():
    async with mail_server() as mailbox:
        yield mailbox
