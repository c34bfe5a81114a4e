"""What a temporary workspace takes from the real one."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path

from sqlalchemy import Connection, select

from depute.app.storage import connect
from depute.core.values import Json
from depute.store import schema, sqlite, versions
from depute.store.database import Database
from depute.store.tables import versions as table


async def copy_published(file: Path, address: str | None, temporary: Database) -> None:
    """Even a draft needs them, where it pins a version. The real store is only read."""
    if address:
        async with AsyncExitStack() as stack:
            rows, texts = await connect(stack, address).read(_published)
    elif file.exists():
        rows, texts = await asyncio.to_thread(_published_in, file)
    else:
        return
    if rows:
        await temporary.write(versions.save_sources, texts)
        await temporary.write(lambda connection: connection.execute(table.insert(), rows))


def _published_in(file: Path) -> tuple[list[Json], dict[str, str]]:
    with sqlite.reading(file) as connection:
        return _published(connection)


def _published(connection: Connection) -> tuple[list[Json], dict[str, str]]:
    if schema.revision(connection) is None:  # it is being made just now
        return [], {}
    rows = [dict(row) for row in connection.execute(select(table)).mappings()]
    return rows, versions.read_sources(connection, {row["hash"] for row in rows})
