"""What a temporary workspace takes from the real one."""

from pathlib import Path

from sqlalchemy import Connection, select

from depute.core.values import Json
from depute.store import versions
from depute.store.database import Database
from depute.store.sqlite import Sqlite
from depute.store.tables import versions as table


async def copy_published(file: Path, address: str | None, temporary: Database) -> None:
    """Even a draft needs them, where it pins a version. The real store is only read."""
    source: Database
    if address:
        from depute.store.postgres import Postgres

        source = Postgres(address)
    elif file.exists():
        source = Sqlite(file)
    else:
        return
    try:
        rows, texts = await source.read(_published)
    finally:
        await source.close()
    if rows:
        await temporary.write(versions.save_sources, texts)
        await temporary.write(lambda connection: connection.execute(table.insert(), rows))


def _published(connection: Connection) -> tuple[list[Json], dict[str, str]]:
    if not connection.dialect.has_table(connection, table.name):  # it is being made just now
        return [], {}
    rows = [dict(row) for row in connection.execute(select(table)).mappings()]
    return rows, versions.read_sources(connection, {row["hash"] for row in rows})
