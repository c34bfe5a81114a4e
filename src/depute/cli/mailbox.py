"""The demo's mail server, which prints each message instead of delivering it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from email import message_from_bytes, policy
from textwrap import indent
from urllib.parse import urlsplit

from aiosmtpd.smtp import SMTP, Envelope

from depute.cli.common import tell
from depute.core.config import Config, SmtpConnection

LOOPBACK = "127.0.0.1"


class _Printer:
    async def handle_DATA(self, server: SMTP, session: object, envelope: Envelope) -> str:
        mail = message_from_bytes(envelope.original_content or b"", policy=policy.default)
        body = "\n".join(mail.get_content().splitlines())
        tell(f"Email to {mail['to']}: {mail['subject']}\n{indent(body, '    ')}\n")
        return "250 OK"


@asynccontextmanager
async def mailbox(config: Config) -> AsyncIterator[None]:
    """Listens where a connection expects a mail server on this machine, and there is none."""
    loop = asyncio.get_running_loop()
    urls = (c.url for c in config.connections.values() if isinstance(c, SmtpConnection))
    async with AsyncExitStack() as stack:
        for port in (url.port for url in map(urlsplit, urls) if url.hostname == LOOPBACK):
            with suppress(OSError):  # the port is taken, so there is one
                server = await loop.create_server(
                    lambda: SMTP(_Printer(), hostname="localhost"), LOOPBACK, port or 25
                )
                stack.callback(server.close)
        yield
