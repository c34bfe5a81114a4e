"""TLS and proxies, with an authority made for the test."""

import asyncio
import socket
import ssl
from contextlib import asynccontextmanager, suppress

import aiohttp.connector
import pytest
import trustme
from aiohttp import web
from aiosmtpd.smtp import AuthResult
from yarl import URL

from depute.core.addresses import proxy_for
from tests.support import flood
from tests.support.files import flow
from tests.support.services import dead_port, mail_server, serving
from tests.support.tools import static, step_of

pytestmark = pytest.mark.filterwarnings("ignore:Requiring AUTH", "ignore:Session.login_data")

HOST = "shop.test"
NODES = {
    "http": {"type": "http", "method": "POST"},
    "mcp": {"type": "mcp", "tools": "pay", "inputs": static(size=0)},
    "smtp": {"type": "email", "inputs": static(to="ada@example.com", subject="Hi", body="Hi")},
}


@pytest.fixture(autouse=True)
def remote_host(monkeypatch):
    """HOST is a name for this machine that Depute takes for another's."""
    resolve = socket.getaddrinfo

    def to_loopback(host, *rest, **options):
        return resolve("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", to_loopback)
    for name in ("http_proxy", "https_proxy", "all_proxy", "no_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)


@pytest.fixture
def certified(monkeypatch, tmp_path):
    """Makes a server's TLS settings. Depute trusts one authority, as if started with it."""
    trusted = trustme.CA()
    trusted.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    # aiohttp reads the variable when it is imported.
    monkeypatch.setattr(aiohttp.connector, "_SSL_CONTEXT_VERIFIED", ssl.create_default_context())

    def context(host=HOST, authority=trusted):
        settings = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(host).configure_cert(settings)
        return settings

    return context


@pytest.fixture
def use(build):
    async def step(kind, url):
        connection = {"type": kind, "base_url" if kind == "http" else "url": url}
        connection |= {"from": "us@example.com"} if kind == "smtp" else {}
        main = flow(tool=NODES[kind] | {"connection": "it"})
        return await step_of(await build(config={"connections": {"it": connection}}, main=main))

    return step


@asynccontextmanager
async def server(how, tls):
    """Yields the kind of connection, its URL, and a list of what reached the service."""
    heard = []

    def sign_in(server, session, envelope, mechanism, login):
        heard.append(login.password)
        return AuthResult(success=True)

    async def handle(request):
        heard.append(request)
        return await flood.handler()(request) if how == "mcp" else web.Response()

    if how in ("http", "mcp"):
        async with serving(handle, tls) as url:
            yield how, url.replace("127.0.0.1", HOST), heard
    else:
        options = {"tls": tls} if how == "smtps" else {"tls_context": tls}
        needs_upgrade = how == "starttls" and tls is not None
        async with mail_server(
            authenticator=sign_in, auth_required=True, auth_require_tls=needs_upgrade, **options
        ) as mailbox:
            yield "smtp", mailbox.url.replace("127.0.0.1", f"me:pass-word@{HOST}"), heard


EVERY_KIND = pytest.mark.parametrize("how", ["http", "mcp", "smtps", "starttls"])
WEB_KINDS = pytest.mark.parametrize("how", ["http", "mcp"])


@EVERY_KIND
async def test_a_trusted_server_is_used(use, certified, how):
    async with server(how, certified()) as (kind, url, heard):
        assert (await use(kind, url))["ok"]
    assert heard == [b"pass-word"] if kind == "smtp" else heard[-1].secure


@EVERY_KIND
@pytest.mark.parametrize("fault", ["unable to get local issuer", "Hostname mismatch"])
async def test_an_untrusted_server_is_a_plain_error_and_is_told_nothing(use, certified, how, fault):
    tls = certified(authority=trustme.CA()) if "issuer" in fault else certified("other.test")
    async with server(how, tls) as (kind, url, heard):
        error = (await use(kind, url))["error"]
    assert f"certificate is not trusted ({fault}" in error and "SSL_CERT_FILE" in error
    assert heard == []


async def test_a_password_is_not_sent_to_another_machine_without_tls(use):
    async with server("starttls", None) as (kind, url, heard):
        assert "the password was not sent" in (await use(kind, url))["error"]
    assert heard == []


@EVERY_KIND
async def test_the_wrong_scheme_is_a_plain_error(use, certified, how):
    async with server(how, None) as (kind, url, heard):
        assert "Could not reach" in (await use(kind, url.replace("://", "s://")))["error"]
    assert heard == []


@asynccontextmanager
async def proxy_to(url, refuse=False):
    """Yields the URL of a proxy that leads only to `url`'s port, and the requests it was sent."""
    asked = []

    async def copy(reader, writer):
        with suppress(OSError):
            while data := await reader.read(65_536):
                writer.write(data)
        writer.close()

    async def handle(reader, writer):
        asked.append(head := (await reader.readuntil(b"\r\n\r\n")).decode())
        if refuse:
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\nContent-Length: 0\r\n\r\n")
            return writer.close()
        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", URL(url).port)
        if head.startswith("CONNECT"):
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        else:
            far_writer.write(head.encode())
        return await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))

    listener = await asyncio.start_server(handle, "127.0.0.1", 0)
    try:
        yield f"http://me:proxy-word@127.0.0.1:{listener.sockets[0].getsockname()[1]}", asked
    finally:
        listener.close()


@WEB_KINDS
@pytest.mark.parametrize("scheme", ["http", "https"])
async def test_a_proxy_is_used_with_its_login(use, certified, monkeypatch, how, scheme):
    tls = certified() if scheme == "https" else None
    async with server(how, tls) as (kind, url, heard), proxy_to(url) as (proxy, asked):
        monkeypatch.setenv(f"{scheme.upper()}_PROXY", proxy)
        assert (await use(kind, url))["ok"]
    assert asked[0].startswith(f"CONNECT {HOST}:" if tls else f"POST {url}")
    assert "Proxy-Authorization: Basic" in asked[0]
    assert not tls or "Proxy-Authorization" not in heard[-1].headers


@WEB_KINDS
async def test_a_proxy_that_refuses_a_tunnel_leaves_no_doubt(use, certified, monkeypatch, how):
    async with server(how, certified()) as (kind, url, _), proxy_to(url, True) as (proxy, _):
        monkeypatch.setenv("HTTPS_PROXY", proxy)
        error = (await use(kind, url))["error"]
    assert "the proxy" in error and "502" in error and "proxy-word" not in error


@WEB_KINDS
async def test_a_dead_proxy_is_named(use, monkeypatch, how):
    with dead_port("refuses") as port:
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{port}")
        assert "the proxy" in (await use(how, f"http://{HOST}:{port}"))["error"]


@WEB_KINDS
@pytest.mark.parametrize("host", ["127.0.0.1", HOST])
async def test_this_machine_and_no_proxy_hosts_are_reached_directly(use, monkeypatch, how, host):
    with dead_port("refuses") as port:
        monkeypatch.setenv("HTTP_PROXY", f"127.0.0.1:{port}")
        monkeypatch.setenv("NO_PROXY", "other.example, .test")
        async with server(how, None) as (kind, url, _):
            assert (await use(kind, url.replace(HOST, host)))["ok"]


def test_no_proxy_takes_a_range(monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "proxy.test:3128")
    monkeypatch.setenv("NO_PROXY", "other.example, 192.0.2.0/25")
    assert proxy_for(URL("http://192.0.2.1")) is None
    assert proxy_for(URL("http://192.0.2.200")) == "http://proxy.test:3128"
