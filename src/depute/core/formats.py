"""The kinds of text in depute.yaml. A refusal never quotes the text, which may hold a secret."""

import re
from base64 import b64decode
from contextlib import suppress
from email.utils import parseaddr
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field


def _web_address(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url) or not _has_host(url):
        raise ValueError("Write a whole address that begins with http:// or https://.")
    return url


def _mail_server(url: str) -> str:
    if not url.startswith(("smtp://", "smtps://")) or not _has_host(url):
        raise ValueError(
            "Write smtp://host:port or smtps://host:port, with any user:password@ before the host. "
            "Percent-encode / ? and # in a password."
        )
    return url


def _has_host(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return bool(parts.hostname) and parts.port != 0
    except ValueError:  # its text would quote the address
        return False


def _database_address(url: str) -> str:
    if not re.match(r"sqlite:///.|postgres(ql)?(\+\w+)?://", url):
        raise ValueError('Write "sqlite:///shop.db" or "postgresql://user:password@host/name".')
    return url


def _postgres_address(url: str) -> str:
    if not re.match(r"postgres(ql)?(\+\w+)?://", url):
        raise ValueError('Write "postgresql://user:password@host/name", or leave it out.')
    return url


def _host_and_port(address: str) -> str:
    if not re.fullmatch(r"([\w.-]+|\[[0-9a-fA-F:]+\]):[0-9]{1,5}", address):
        raise ValueError('Write a host and a port, such as "127.0.0.1:7233".')
    return address


def _sender(text: str) -> str:
    if not re.fullmatch(r"[!-~]+@[!-~]+", parseaddr(text)[1]):
        raise ValueError('Write one address, as "help@example.com" or "Help <help@example.com>".')
    return text


def _one_line(text: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", text.strip()):
        raise ValueError("It goes into a header, so it must be one line of text.")
    return text.strip()


def _signing_secret(secret: str) -> str:
    with suppress(ValueError):
        # Padded and decoded as the signing library does it.
        if not secret.startswith("whsec_") or b64decode(secret.removeprefix("whsec_") + "=="):
            return secret
    raise ValueError("It begins with whsec_, so the rest must be base64. Copy it again, whole.")


Url = Annotated[str, AfterValidator(_web_address)]
HeaderValue = Annotated[str, AfterValidator(_one_line)]
Sender = Annotated[HeaderValue, AfterValidator(_sender)]
MailServer = Annotated[str, AfterValidator(_mail_server)]
DatabaseAddress = Annotated[str, AfterValidator(_database_address)]
PostgresAddress = Annotated[str, AfterValidator(_postgres_address)]
HostAndPort = Annotated[str, AfterValidator(_host_and_port)]
SigningSecret = Annotated[str, Field(min_length=1), AfterValidator(_signing_secret)]
