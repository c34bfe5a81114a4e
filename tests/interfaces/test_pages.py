"""Runs the examples of the pages on access, the widget, and OpenAI clients and MCP."""

import sys
from pathlib import Path

import pytest

from tests.support.files import end, flow
from tests.support.pages import write_page
from tests.support.process import depute

REPLY = "Hello c1: Where is my order?"


@pytest.fixture
async def served(host):
    return await host(support=flow(e=end("Hello {{ ctx.customer.id }}: {{ message }}")))


@pytest.fixture
async def example(served, tmp_path):
    env = {"DEPUTE_URL": served.url, "DEPUTE_KEY": (await served.key("caller")).key}
    env |= {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin", "no_proxy": "127.0.0.1"}

    async def run(page, *program):
        write_page(f"docs/{page}.md", tmp_path)
        done = await depute(tmp_path, program=program, env=env)
        assert done.code == 0, done.err
        return done.out

    return run


async def test_the_keys(example):
    printed = await example("access", "sh", "-e", "keys.sh")
    assert REPLY in printed
    assert ("Billing desk" in printed, "revoked" in printed) == (True, True)


@pytest.mark.parametrize("script", ["chat.py", "mcp_client.py"])
async def test_the_clients(example, script):
    assert (await example("openai-and-mcp", sys.executable, script)).strip() == REPLY


async def test_the_back_end(example, served, tmp_path):
    (tmp_path / "accounts.py").write_text("def signed_in_customer(): return 'c1'")
    ask = (
        "import backend, fastapi.testclient as t;"
        "print(t.TestClient(backend.app).post('/chat-token').json()['token'])"
    )
    token = served.holding((await example("widget", sys.executable, "-c", ask)).strip())
    assert (await token.run("support", "Where is my order?"))["reply"] == REPLY


async def test_only_the_demo_serves_the_shop(served):
    assert await served.holding(None).status("GET", "/shop") == 404
    assert await served.holding(None).status("POST", "/shop/token") == 404
