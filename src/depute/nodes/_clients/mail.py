"""Messages to one SMTP connection."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.header import Header
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate, parseaddr
from urllib.parse import unquote, urlsplit

import aiosmtplib

from depute.core.addresses import is_loopback
from depute.core.config import SmtpConnection
from depute.core.context import Environment
from depute.core.errors import StepError
from depute.nodes._sending import Sending

MAX_IDLE = 4
_POLICY = SMTP.clone(cte_type="7bit", refold_source="none")
_NO_TLS = (
    "The mail server offers no STARTTLS, so the password was not sent. "
    'Use a port that offers it, or smtps://, in the connection\'s "url".'
)


class Mailer:
    def __init__(self, connection: SmtpConnection) -> None:
        self.url = urlsplit(connection.url)
        self.sender = connection.sender
        self.address = parseaddr(connection.sender)[1]
        self.idle: list[aiosmtplib.SMTP] = []

    def write(self, to: str, subject: str, body: str, key: str) -> bytes:
        message = EmailMessage(_POLICY)
        message["From"], message["To"], message["Date"] = self.sender, to, formatdate(usegmt=True)
        message["Message-ID"] = f"<{key}@{self.address.rpartition('@')[2]}>"
        # Assigning it would decode any encoded word in it, line breaks included.
        message.set_raw("Subject", _subject(subject))
        message.set_content(body)
        return message.as_bytes()

    async def send(self, to: str, message: bytes, sending: Sending) -> None:
        async with self.line(sending) as client:
            await client.mail(self.address)
            await client.rcpt(to)
            sending.begun = True
            await client.data(message)

    @asynccontextmanager
    async def line(self, sending: Sending) -> AsyncIterator[aiosmtplib.SMTP]:
        """A connection that has just answered. It is kept only if all goes well."""
        client = self.idle.pop() if self.idle else self._client()
        try:
            if not await _answers(client):
                client.close()
                await (client := self._client()).connect()
            yield client
        except BaseException as error:
            client.close()
            if isinstance(error, aiosmtplib.SMTPResponseException) and error.code >= 400:
                raise StepError(f"The mail server refused: {error.code} {error.message}") from None
            if isinstance(error, aiosmtplib.SMTPException | OSError):
                if "STARTTLS extension not supported" in str(error):
                    raise StepError(_NO_TLS) from None
                raise sending.lost(error) from None
            raise
        if len(self.idle) < MAX_IDLE:
            self.idle.append(client)
        else:
            client.close()

    def _client(self) -> aiosmtplib.SMTP:
        url, tls = self.url, self.url.scheme == "smtps"
        # A password never crosses a network in the clear. None means "if the server offers it".
        upgrade = True if url.username and not is_loopback(url.hostname or "") else None
        return aiosmtplib.SMTP(
            hostname=url.hostname,
            port=url.port or (465 if tls else 587 if url.username else 25),
            username=unquote(url.username) if url.username else None,
            password=unquote(url.password or "") if url.username else None,
            use_tls=tls,
            start_tls=False if tls else upgrade,
            timeout=None,
        )


async def _answers(client: aiosmtplib.SMTP) -> bool:
    if client.is_connected:
        with suppress(aiosmtplib.SMTPException):
            await client.noop(timeout=5)
            return True
    return False


def _subject(text: str) -> str:
    line = " ".join(text.split())
    is_plain = re.fullmatch(r"[ -~]{0,900}", line) and "=?" not in line
    return line if is_plain else Header(line, "utf-8", header_name="Subject").encode()


async def mailer_of(env: Environment, connection: SmtpConnection) -> Mailer:
    @asynccontextmanager
    async def opened() -> AsyncIterator[Mailer]:
        mailer = Mailer(connection)
        try:
            yield mailer
        finally:
            for client in mailer.idle:
                client.close()

    return await env.resource(("smtp", connection.url, connection.sender), opened)
