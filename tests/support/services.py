"""Real services on loopback, for tools to call."""

import asyncio
import socket
from contextlib import asynccontextmanager, contextmanager
from email import message_from_bytes, policy

import uvicorn
from aiohttp import web
from aiosmtpd.smtp import SMTP

from tests.support.waiting import until


@asynccontextmanager
async def serving(handler, tls=None):
    """Yields the URL of an HTTP server that gives every request to `handler`."""
    runner = web.ServerRunner(web.Server(handler, handler_cancellation=True), shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=tls).start()
    try:
        yield f"{'https' if tls else 'http'}://127.0.0.1:{runner.addresses[0][1]}"
    finally:
        await runner.cleanup()


@asynccontextmanager
async def serving_app(app):
    """Yields the URL of an ASGI app."""
    server = uvicorn.Server(uvicorn.Config(app, port=0, log_config=None))
    task = asyncio.create_task(server.serve())
    await until(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{server.servers[0].sockets[0].getsockname()[1]}"
    finally:
        server.should_exit = True
        await task


class Recorder:
    """An HTTP handler that keeps what it is sent. Set `answer` to change its reply."""

    def __init__(self):
        self.url = ""
        self.requests = []
        self.bodies = []
        self.peers = set()

    async def __call__(self, request):
        self.requests.append(request)
        self.bodies.append(await request.text())
        self.peers.add(request.transport.get_extra_info("peername"))
        return await self.answer(request)

    async def answer(self, request):
        return web.json_response({"ok": True})


class Mailbox:
    def __init__(self):
        self.url = ""
        self.envelopes = []
        self.lines = []  # one for each connection
        self.hang_up = False

    @property
    def messages(self):
        return [message_from_bytes(e.content, policy=policy.default) for e in self.envelopes]

    def drop_connections(self):
        for line in self.lines:
            if line.transport:
                line.transport.abort()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address.startswith("nobody@"):
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if b"cheap pills" in envelope.content:
            return "554 That is spam"
        self.envelopes.append(envelope)
        if self.hang_up:
            server.transport.abort()
        return "250 OK"


@asynccontextmanager
async def mail_server(tls=None, **options):
    """`tls` is for TLS from the start. The option `tls_context` is for STARTTLS."""
    mailbox = Mailbox()

    def line():
        mailbox.lines.append(SMTP(mailbox, hostname="localhost", **options))
        return mailbox.lines[-1]

    loop, scheme = asyncio.get_running_loop(), "smtps" if tls else "smtp"
    async with await loop.create_server(line, "127.0.0.1", 0, ssl=tls) as server:
        mailbox.url = f"{scheme}://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        yield mailbox
        mailbox.drop_connections()


@contextmanager
def dead_port(how):
    """A port of ours that "refuses" connections, "stalls" them, or takes them and is "silent"."""
    with socket.socket() as listener, socket.socket() as filler:
        listener.bind(("127.0.0.1", 0))
        if how != "refuses":
            listener.listen(0 if how == "stalls" else 8)
        if how == "stalls":  # with its queue full, the system ignores further attempts
            filler.connect(listener.getsockname())
        yield listener.getsockname()[1]
