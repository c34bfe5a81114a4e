import io
import json
import sqlite3
import stat

import pytest
from dotenv import dotenv_values
from hypothesis import given
from hypothesis import strategies as st

from depute.app.credentials import MASK, hidden, merged
from depute.app.env_file import with_variables
from tests.support.chat_server import chat_server, error
from tests.support.files import agent, flow, write_workspace
from tests.support.process import serving

CONFIG = """\
# Ours.
format: 1
models:
  default:  # the usual one
    provider: openai-compatible
    base_url: "URL"
    name: m
    api_key: literal-key-1
connections:
  shop: {type: sql, url: "sqlite:///shop.db"}
  mail: {type: smtp, url: "smtp://me:literal-pass-2@127.0.0.1:1", from: a@example.com}
  docs: {type: mcp, command: [python, docs.py, literal-arg-3], env: {A: literal-env-4}}
"""


class Settings:
    def __init__(self, client, folder, model):
        self.client, self.folder, self.model = client, folder, model

    async def fields(self, section, name):
        entries = (await self.client.get("/api/settings"))[section]
        return next(entry["fields"] for entry in entries if entry["name"] == name)

    async def put(self, path, fields, revision=None):
        revision = revision or (await self.client.get("/api/settings"))["revision"]
        body = {"revision": revision, "fields": fields}
        return await self.client.send("PUT", f"/api/settings/{path}", body)

    async def delete(self, path):
        revision = (await self.client.get("/api/settings"))["revision"]
        return await self.client.send("DELETE", f"/api/settings/{path}?revision={revision}")

    async def test(self, path):
        return await self.client.post(f"/api/settings/{path}/test")

    @property
    def text(self):
        return (self.folder / "depute.yaml").read_text()


@pytest.fixture
async def settings(tmp_path):
    def answer(body):
        return "OK" if body["model"] == "m" else error(401, "Wrong key literal-key-1")

    async with chat_server(answer) as model:
        write_workspace(tmp_path, CONFIG.replace("URL", model.url), front=flow(a=agent()))
        async with serving(tmp_path) as client:
            yield Settings(client, tmp_path, model)


async def test_secrets_are_written_and_used_but_never_read(settings, tmp_path):
    assert "literal" not in json.dumps(await settings.client.get("/api/settings"))
    before, model = settings.text, await settings.fields("models", "default")
    assert (await settings.put("models/default", model | {"timeout": 9}))[0] == 200
    assert settings.text == before.replace("key-1\n", "key-1\n    timeout: 9\n")

    (tmp_path / ".env").write_text("# Mine.\nOTHER=1")
    for key in ("typed-key-one", "typed-key-two"):
        status, shown = await settings.put("models/default", model | {"api_key": key})
        assert (status, "typed" in json.dumps(shown) + settings.text) == (200, False)
        assert (await settings.test("models/default"))["ok"]
        assert settings.model.headers[-1]["Authorization"] == f"Bearer {key}"
    assert (await settings.fields("models", "default"))["api_key"] == "${MODEL_DEFAULT_API_KEY}"
    env = tmp_path / ".env"
    assert env.read_text() == "# Mine.\nOTHER=1\nMODEL_DEFAULT_API_KEY='typed-key-two'\n"
    assert stat.S_IMODE(env.stat().st_mode) == 0o600

    await settings.put("connections/db", {"type": "sql", "url": "postgresql://me:p%40ss@db/shop"})
    url = (await settings.fields("connections", "db"))["url"]
    assert url == "postgresql://me:${CONNECTION_DB_PASSWORD}@db/shop"

    (tmp_path / "depute.yaml").write_text(before.replace("literal-key-1", "*literal-key-1"))
    broken = await settings.client.get("/api/settings")
    assert ([p["line"] for p in broken["problems"]], "literal" in str(broken)) == ([8], False)


async def test_a_refused_change_writes_nothing(settings, tmp_path):
    await settings.client.post("/api/workflows/front/publish")
    before, model = settings.text, await settings.fields("models", "default")
    mail, elsewhere = await settings.fields("connections", "mail"), "http://127.0.0.1:1/v1"
    refusals = [
        ("models/default", model | {"fallback": "nobody", "api_key": "new"}, "No other model"),
        ("models/default", model | {"base_url": elsewhere}, "Type api_key again"),
        ("models/default", model | {"api_key": "${DEPUTE_ADMIN_KEY}"}, "a variable of your own"),
        ("models/b", {"provider": "openai", "name": "m", "base_url": elsewhere}, "Type api_key"),
        ("models/b", {"provider": "local", "name": "m", "options": {"a": 1}}, "depute.yaml only"),
        ("models/a b", model, "letters, digits"),
        ("connections/mail", mail | {"url": mail["url"] + "0"}, 'Type "url" in full'),
        ("connections/new", {"type": "mcp", "command": ["python"]}, "depute.yaml only"),
        ("connections/docs", {"type": "mcp", "url": elsewhere}, "depute.yaml only"),
    ]
    for path, fields, why in refusals:
        status, body = await settings.put(path, fields)
        assert status in (400, 422), (path, fields)
        assert why in body["error"]["message"]
    status, body = await settings.delete("models/default")
    assert (status, body["error"]["problems"][0]["file"]) == (422, "workflows/front.yaml")
    assert (await settings.put("models/default", model, revision="old"))[0] == 409
    assert (settings.text, (tmp_path / ".env").exists()) == (before, False)

    assert (await settings.delete("connections/mail"))[0] == 200
    assert "mail" not in settings.text


async def test_a_test_reports_on_the_entry_itself_and_not_its_fallback(settings, tmp_path):
    wrong = {"provider": "openai-compatible", "base_url": settings.model.url, "name": "other"}
    await settings.put("models/wrong", wrong | {"fallback": "default"})
    failed = await settings.test("models/wrong")
    assert not failed["ok"]
    assert "Wrong key [secret]" in failed["message"]

    assert not (await settings.test("connections/shop"))["ok"]
    with sqlite3.connect(tmp_path / "shop.db") as shop:
        shop.execute("create table orders (id)")
    shop.close()
    assert (await settings.test("connections/shop"))["message"] == "The database answered."
    assert (await settings.client.send("POST", "/api/settings/models/nobody/test"))[0] == 404


@pytest.mark.parametrize(
    ("entry", "shown"),
    [
        ({"url": "postgresql://me:s3c/r@t@db/x"}, {"url": f"postgresql://me:{MASK}@db/x"}),
        ({"url": "https://s3cret@host/mcp"}, {"url": f"https://{MASK}@host/mcp"}),
        ({"url": "https://h:1/?a=b&key=s@t"}, {"url": f"https://h:1/?a=b&key={MASK}"}),
        ({"url": "postgresql://me@db/x"}, {"url": "postgresql://me@db/x"}),
        ({"headers": {"A": "Bearer ${T}"}}, {"headers": {"A": "Bearer ${T}"}}),
        ({"headers": {"A": "s3cret ${T}", "B": 12}}, {"headers": {"A": MASK, "B": MASK}}),
        (
            {"options": {"aws_secret_access_key": "s", "max_tokens": 5}},
            {"options": {"aws_secret_access_key": MASK, "max_tokens": 5}},
        ),
    ],
)
def test_what_is_shown_can_be_sent_back_unchanged(entry, shown):
    assert hidden(entry) == shown
    assert merged(shown, entry, lambda word, secret: pytest.fail("Nothing is new.")) == entry


@given(st.text(st.sampled_from("a'\"\\#$ =\né{}"), min_size=1))
def test_any_secret_reads_back_from_the_env_file(secret):
    text = with_variables("A=1\nKEY='old'\n# note\nB='2'", {"KEY": secret, "NEXT": "n"})
    found = dotenv_values(stream=io.StringIO(text), interpolate=False)
    assert found == {"A": "1", "B": "2", "KEY": secret, "NEXT": "n"}
