from benchmarks.services import free_port
from depute.cli.mailbox import mailbox as demo_mailbox
from tests.support.files import flow
from tests.support.tools import static, step_of

LETTER = static(to="ada@example.com", subject="Your refund", body="We have refunded ₹450.")


async def send_in_demo(build, url):
    config = {"connections": {"mail": {"type": "smtp", "url": url, "from": "us@example.com"}}}
    main = flow(tell={"type": "email", "connection": "mail", "inputs": LETTER})
    workspace = await build(config=config, main=main)
    async with demo_mailbox(workspace.settings.current.config):
        assert (await step_of(workspace))["ok"]


async def test_with_no_mail_server_the_demo_shows_the_message(build, capsys):
    await send_in_demo(build, f"smtp://127.0.0.1:{free_port()}")
    shown = "".join(capsys.readouterr())
    assert "Email to ada@example.com: Your refund\n    We have refunded ₹450." in shown


async def test_a_mail_server_that_is_there_gets_the_message(build, mailbox):
    await send_in_demo(build, mailbox.url)
    assert [message["Subject"] for message in mailbox.messages] == ["Your refund"]
