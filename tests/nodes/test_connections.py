"""What holds for every kind of connection: checks, dead services, the probe and secrets."""

import json
import logging
import sqlite3
from base64 import b64encode
from contextlib import closing

import pytest
from aiohttp import web

from depute.core.config import read_config
from depute.core.errors import CheckFailed, StepError
from depute.core.secrets import Scrubber
from depute.nodes._probe import probe
from depute.testing import ScriptedModel, call
from tests.nodes.test_mcp import SCRIPT
from tests.support.files import agent, flow
from tests.support.services import dead_port
from tests.support.tools import static, step_of

LETTER = static(to="ada@example.com", subject="Hi", body="Hi")
EFFECTS = {
    "web": {"type": "http", "method": "POST"},
    "api": {"type": "integration", "operations": "pay"},
    "mail": {"type": "email", "inputs": LETTER},
    "db": {"type": "sql", "query": "delete from orders", "write": True},
    "tools": {"type": "mcp", "tools": "pay"},
}


def connections(port):
    at = f"127.0.0.1:{port}"
    return {
        "connections": {
            "web": {"type": "http", "base_url": f"http://{at}"},
            "api": {"type": "http", "base_url": f"http://{at}", "openapi": f"http://{at}/doc"},
            "mail": {"type": "smtp", "url": f"smtp://{at}", "from": "us@example.com"},
            "db": {"type": "sql", "url": f"postgresql://{at}/shop?connect_timeout=2"},
            "tools": {"type": "mcp", "url": f"http://{at}/mcp"},
        }
    }


@pytest.mark.parametrize(
    ("name", "how"),
    [(name, how) for name in EFFECTS for how in ("refuses", "stalls")]
    + [(name, "silent") for name in ("mail", "db", "tools")],
)
async def test_a_dead_service_is_a_plain_error(build, name, how):
    node = EFFECTS[name] | {"connection": name, "timeout": 30 if how == "refuses" else 0.5}
    with dead_port(how) as port:
        step = await step_of(await build(config=connections(port), main=flow(tool=node)))
    assert (f'Could not reach "{name}"' if how == "refuses" else "Nothing was done") in step[
        "error"
    ]


async def test_the_probe_says_what_it_found_and_changes_nothing(
    build, service, mailbox, postgres, tmp_path
):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.execute("create table orders (id)")
    (tmp_path / "api.json").write_text('{"openapi": "3.1.0", "paths": {"/a": {"get": {}}}}')
    working = {
        "database answered": {"type": "sql", "url": "sqlite:///shop.db"},
        "The database": {"type": "sql", "url": postgres},
        "1 operation.": {"type": "http", "base_url": service.url, "openapi": "api.json"},
        "No message": {"type": "smtp", "url": mailbox.url, "from": "us@example.com"},
        "6 tools": {"type": "mcp", "command": ["python", SCRIPT]},
    }
    failing = {
        "not a database": {"type": "sql", "url": "sqlite:///api.json"},
        "authentication failed": {"type": "sql", "url": postgres.replace("@", "x@")},
    }
    env = (await build(config={"connections": working | failing}, publish=False)).settings.current
    for said in working:
        assert said in await probe(said, env)
    for said in failing:
        with pytest.raises(StepError, match=f": .*{said}"):
            await probe(said, env)
    assert ([request.method for request in service.requests], mailbox.messages) == (["HEAD"], [])


async def test_the_probe_reports_a_dead_or_unknown_connection(build):
    with dead_port("refuses") as port:
        env = (await build(config=connections(port), publish=False)).settings.current
        for name in EFFECTS:
            with pytest.raises(StepError, match="Could not reach"):
                await probe(name, env)
    with pytest.raises(StepError, match='Did you mean "mail"'):
        await probe("mial", env)


@pytest.mark.parametrize(
    ("name", "change", "said"),
    [
        ("web", {"connection": "mail"}, 'no connection "mail" of this type'),
        ("web", {"path": "/a/{{ input.id }}"}, "not a template"),
        ("web", {"path": "/a/{id"}, "no partner"),
        ("web", {"path": "/a/{id}"}, 'Nothing fills the required input "id"'),
        ("web", {"path": "/../admin"}, "stays below"),
        ("web", {"path": "https://example.com/a"}, "stays below"),
        ("mail", {"inputs": static(subject="Hi", body="Hi")}, 'Map "to"'),
        ("mail", {"inputs": LETTER | static(to="a@example.com, b@example.com")}, "one address"),
        ("mail", {"inputs": LETTER | static(bcc="b@example.com")}, 'no input "bcc"'),
        ("db", {"query": "select 1; delete from orders"}, "one statement"),
        ("api", {"connection": "web"}, 'an "openapi" file'),
        ("api", {"operations": []}, 'List the "operations"'),
        ("api", {"operations": ["a", "b"]}, "just one"),
        ("tools", {"tools": None}, "exactly one"),
        ("tools", {"name": "paiement é"}, "cannot be a tool's name"),
    ],
)
async def test_the_check_needs_no_service(build, name, change, said):
    node = EFFECTS[name] | {"connection": name} | change
    with dead_port("refuses") as port:
        workspace = await build(config=connections(port), main=flow(tool=node), publish=False)
        assert said in " ".join(problem.message for problem in await workspace.check())


@pytest.mark.parametrize(
    ("connection", "said"),
    [
        ({"type": "htp"}, 'Did you mean "http"?'),
        ({"type": "http", "base_ur": "x"}, 'Did you mean "base_url"?'),
        ({"type": "http", "base_url": "http://a:b/c@d"}, '"connections.c.base_url"'),
        ({"type": "http", "base_url": "http://a", "headers": {"A": "b\nC: d"}}, "one line"),
        ({"type": "smtp", "url": "smtp://a"}, '"connections.c.from" is required'),
        ({"type": "mcp"}, 'exactly one of "command" and "url"'),
        ({"type": "sql", "url": "mysql://a"}, "postgresql://"),
    ],
)
def test_a_faulty_connection_is_explained(connection, said):
    with pytest.raises(CheckFailed) as failed:
        read_config(json.dumps({"connections": {"c": connection}}), {})
    assert said in str(failed.value)


@pytest.mark.parametrize("status", [200, 403])
async def test_an_echoed_secret_is_in_no_record_log_or_model_request(
    build, service, tmp_path, monkeypatch, caplog, status
):
    async def answer(request):
        return web.json_response(dict(request.headers), status=status)

    caplog.set_level(logging.DEBUG)
    secrets = {"TOKEN": "tok/en+value", "TENANT": "innocent-words"}
    for name, value in secrets.items():
        monkeypatch.setenv(name, value)
    headers = {"Authorization": "Bearer ${TOKEN}", "X-Shop": "${TENANT}", "Accept": "text/plain"}
    config = {"connections": {"api": {"type": "http", "base_url": service.url, "headers": headers}}}
    service.answer, model = answer, ScriptedModel(call("echo"), "Done.")
    main = flow(agent=agent("echo"), echo={"type": "http", "connection": "api", "method": "POST"})
    run = await (await build(model, config=config, main=main)).run("main")
    assert service.requests[0].headers["Authorization"] == "Bearer tok/en+value"
    told = model.requests[1].messages[-1].content
    assert told.count("[secret]") == 2 and "text/plain" in told and "application/json" in told
    files = [path.read_bytes() for path in (tmp_path / ".depute").rglob("*") if path.is_file()]
    everything = f"{run} {model.requests} {caplog.text} {files}"
    assert [secret for secret in secrets.values() if secret in everything] == []


def test_what_counts_as_a_secret():
    text = """
    models:
      aws: {provider: bedrock, name: big-model, options: {aws_session_token: session-words,
            aws_secret_access_key: "${AWS}", region_name: "${REGION}"}}
    connections:
      db: {type: sql, url: "${DATABASE_URL}"}
      mail: {type: smtp, url: "smtp://mailer:mail%2Fword@mailhost", from: "${SENDER}"}
      bot: {type: http, base_url: "https://bothost/bot${BOT_TOKEN}?key=query-words&v=latest",
            headers: {Content-Type: "${KIND}", X-Version: "2027-01-02", X-Id: 9f8e7d6c5b4a39281706,
                      Cookie: "a=first-crumb; b=second-crumb"}}
      tools: {type: mcp, command: [server, --token, flag-words, --api-key=joined-words,
                                   --mode, careful],
              env: {CACHE: "${HOME}/cache", DB: "postgresql://app:inner-word@dbhost",
                    PIN_KEY: 20270102}}
    """
    environment = {
        "DATABASE_URL": "postgresql://shopper:db-word@dbhost/orders?sslmode=require",
        **{"AWS": "aws-words", "AWS_BEARER_TOKEN_BEDROCK": "ambient-words", "REGION": "eu-west-1"},
        **{"SENDER": "us@example.com", "BOT_TOKEN": "bot-words", "HOME": "/home/ada"},
        "KIND": "application/json",
    }
    scrubber = Scrubber(read_config(text, environment))
    secret = """session-words aws-words ambient-words db-word mail/word mail%2Fword bot-words
        query-words 9f8e7d6c5b4a39281706 first-crumb flag-words joined-words inner-word"""
    for word in (*secret.split(), b64encode(b"\0mailer\0mail/word").decode(), 20270102):
        assert scrubber.value(word) == "[secret]", word
    ordinary = """big-model eu-west-1 shopper dbhost orders require us@example.com mailer latest
        application/json 2027-01-02 careful server /home/ada/cache"""
    assert scrubber.text(ordinary) == ordinary
    assert scrubber.start("It is bot-words", 12) == "It is [secre"
