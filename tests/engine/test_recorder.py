import asyncio
from types import SimpleNamespace

import pytest

from depute.engine.recorder import Recorder


@pytest.mark.sqlite_only
@pytest.mark.timeout(10)
async def test_a_flush_in_the_tick_in_which_a_write_lands_does_not_spin():
    """Awaiting a future that is done yields nothing, so its callbacks would never get to run."""
    written = asyncio.get_running_loop().create_future()
    recorder = Recorder(SimpleNamespace(append=lambda batch: written), "root", "owner", [])
    recorder.mark("root", "key")
    first = asyncio.create_task(recorder.flush())
    await asyncio.sleep(0)
    written.set_result(None)
    await recorder.flush()
    await first
    assert recorder.stored == 1
