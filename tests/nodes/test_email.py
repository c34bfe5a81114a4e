from email import message_from_bytes, policy

import pytest
from aiosmtpd.smtp import AuthResult
from hypothesis import given as for_all
from hypothesis import strategies as st

from depute.core.config import SmtpConnection
from depute.nodes._clients.mail import Mailer
from depute.testing import call
from tests.support.files import flow
from tests.support.services import mail_server
from tests.support.tools import converse, doubt_of, given, step_of

LETTER = {"to": "ada@example.com", "subject": "Hello", "body": "Hi."}
NODE = {"type": "email", "connection": "mail", "inputs": given(*LETTER)}


def config(url):
    return {"connections": {"mail": {"type": "smtp", "url": url, "from": "Acmé <us@example.com>"}}}


@pytest.fixture
async def workspace(build, mailbox):
    return await build(config=config(mailbox.url), main=flow(tool=NODE))


async def test_the_model_writes_and_the_author_addresses(build, mailbox):
    body = "Voilà 😀\r\n.\r\nRCPT TO:<eve@example.com>\r\n"
    tools, results = await converse(
        build,
        call("mail", to="eve@example.com", subject="Grüße\r\nBcc: eve@example.com", body=body),
        config=config(mailbox.url),
        ctx={"email": "ada@bücher.example"},
        mail=NODE | {"inputs": {"to": {"variable": "{{ ctx.email }}"}}},
    )
    assert list(tools["mail"].parameters["properties"]) == ["subject", "body"]
    assert results == [{"sent": True}]
    (envelope,), (message,) = mailbox.envelopes, mailbox.messages
    assert (envelope.mail_from, envelope.rcpt_tos) == (
        "us@example.com",
        ["ada@xn--bcher-kva.example"],
    )
    assert (message["Subject"], message["Bcc"]) == ("Grüße Bcc: eve@example.com", None)
    assert message["From"] == "Acmé <us@example.com>"
    assert message.get_content().splitlines() == body.splitlines()


@for_all(
    st.lists(st.text() | st.sampled_from(["=?utf-8?q?a=0D=0ABcc:_e@x?=", "\nTo: e@x", "y" * 99]))
)
def test_no_subject_adds_a_header(pieces):
    mailer = Mailer(SmtpConnection.model_validate(config("smtp://host")["connections"]["mail"]))
    written = mailer.write("ada@example.com", subject := "".join(pieces), "Hi.", "key")
    message = message_from_bytes(written, policy=policy.default)
    assert (len(message), message.get_all("To"), message["Bcc"]) == (8, ["ada@example.com"], None)
    assert message["Subject"].split() == subject.split()


async def test_to_is_one_address(workspace, mailbox):
    for to in (
        "ada@example.com, eve@example.com",
        "ada@example.com eve@example.com",
        "ada@example.com\r\nBcc: eve@example.com",
        "ada@example.com>\r\nRCPT TO:<eve@example.com",
        '"ada@example.com" <eve@example.com>',
        "eve%evil.example@example.com",
        "=?utf-8?q?a=0ABcc=3A?=@example.com",
        "ada",
        "",
    ):
        assert "one address" in (await step_of(workspace, **LETTER | {"to": to}))["error"]
    assert mailbox.lines == []


@pytest.mark.parametrize(
    ("change", "said"),
    [({"to": "nobody@example.com"}, "550 No such user"), ({"body": "cheap pills"}, "554 That is")],
)
async def test_a_refusal_is_a_plain_error(workspace, mailbox, change, said):
    assert said in (await step_of(workspace, **LETTER | change))["error"]
    assert (await step_of(workspace, **LETTER))["ok"]
    assert len(mailbox.messages) == 1


async def test_a_drop_after_the_message_is_a_doubt(workspace, mailbox):
    mailbox.hang_up = True
    assert "was lost during the call" in await doubt_of(workspace, **LETTER)
    assert len(mailbox.messages) == 1


async def test_a_connection_is_reused_until_the_server_drops_it(workspace, mailbox):
    for _ in range(2):
        await step_of(workspace, **LETTER)
    assert len(mailbox.lines) == 1
    mailbox.drop_connections()
    assert (await step_of(workspace, **LETTER))["ok"]
    assert (len(mailbox.lines), len({m["Message-ID"] for m in mailbox.messages})) == (2, 3)


@pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")
@pytest.mark.parametrize(("password", "ok"), [("p%40ss-word", True), ("wrong-word", False)])
async def test_it_signs_in(build, password, ok):
    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password == b"p@ss-word", handled=False)

    async with mail_server(authenticator=check, auth_required=True, auth_require_tls=False) as box:
        url = box.url.replace("//", f"//me:{password}@")
        step = await step_of(await build(config=config(url), main=flow(tool=NODE)), **LETTER)
    assert (step["ok"], len(box.messages)) == (ok, ok)
    assert ok or "535" in step["error"]
