import asyncio

from tests.support.files import flow, python, write_workspace
from tests.support.process import serving

TOOLS = "import time\n@depute.tool\ndef stuck() -> None: time.sleep(40)"


async def test_a_blocking_tool_that_outlives_its_timeout_does_not_keep_the_process(tmp_path):
    write_workspace(tmp_path, tools=TOOLS, main=flow(p=python("stuck", timeout=0.2)))
    async with serving(tmp_path) as server:
        assert (await server.run("main", draft=True))["status"] == "waiting"
        server.process.terminate()
        assert await asyncio.wait_for(server.process.wait(), 20) == 0
