"""A harmless test of a connection, for whoever is setting it up."""

import asyncio

from depute.core.config import HttpConnection, McpConnection, SmtpConnection, SqlConnection
from depute.core.context import Environment
from depute.core.errors import StepError, suggest
from depute.nodes._database import database_of
from depute.nodes._openapi import api_of
from depute.nodes._request import Request
from depute.nodes._sending import Sending
from depute.nodes._statement import Statement
from depute.nodes.mcp import server_of

SECONDS = 15


async def probe(name: str, env: Environment) -> str:
    """A sentence on what was found, or a StepError. Neither holds a credential."""
    try:
        async with asyncio.timeout(SECONDS):
            return await _probe(name, env, Sending(name, SECONDS))
    except TimeoutError:
        raise StepError(f'"{name}" did not answer within {SECONDS} seconds.', "timeout") from None
    except StepError as error:
        raise StepError(env.scrubber.text(str(error)), error.reason) from None


async def _probe(name: str, env: Environment, sending: Sending) -> str:
    match connection := env.config.connections.get(name):
        case SqlConnection():
            # SQLite opens any file, and finds out what it is when a table is read.
            table = " from sqlite_master limit 1" if connection.url.startswith("sqlite") else ""
            database = await database_of(env, connection, write=False)
            await database.execute(Statement.read(f"select 1{table}"), {}, sending)
            return "The database answered."
        case HttpConnection():
            return await _probe_service(env, connection, sending)
        case SmtpConnection():
            from depute.nodes._clients.mail import mailer_of

            async with (await mailer_of(env, connection)).line(sending):
                return "The mail server answered. No message was sent."
        case McpConnection():
            tools = await (await server_of(env, name, connection)).tools(sending)
            return f"The server offers {_count(len(tools), 'tool')}."
    raise StepError(f'There is no connection "{name}". {suggest(name, env.config.connections)}')


async def _probe_service(env: Environment, connection: HttpConnection, sending: Sending) -> str:
    from depute.nodes._clients.web import service_of

    status = (await (await service_of(env, connection)).fetch(Request("HEAD", ""), sending)).status
    if status == 401:
        raise StepError('The service answered 401. Check the credentials under "headers".')
    if status >= 500 and status != 501:  # 501 only says that it does not know HEAD
        raise StepError(f"The service answered {status}.")
    found = f"The service is there: its base URL answered {status}."
    if not connection.openapi:
        return found
    api = await api_of(env, connection, sending)
    return f"{found} Its document has {_count(len(api.routes), 'operation')}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
