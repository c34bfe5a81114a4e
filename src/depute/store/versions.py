"""Published versions, and workflow files by their content hash."""

import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from depute.core.errors import Conflict
from depute.store.tables import insert_for, sources, versions


@dataclass(frozen=True, slots=True)
class Version:
    workflow: str
    number: int
    hash: str
    published_at: float
    retired: bool = False


def save_sources(connection: Connection, texts: Mapping[str, str]) -> None:
    if rows := [{"hash": hash, "text": text} for hash, text in texts.items()]:
        insert = insert_for(connection.dialect.name, sources)
        connection.execute(insert.on_conflict_do_nothing(), rows)


def read_sources(connection: Connection, hashes: Collection[str]) -> dict[str, str]:
    rows = connection.execute(select(sources).where(sources.c.hash.in_(hashes)))
    return {row.hash: row.text for row in rows}


def generation(connection: Connection) -> int:
    """A number that grows with every change to what is published."""
    changes = func.count() + func.count().filter(versions.c.retired)
    return connection.scalar(select(changes).select_from(versions)) or 0


def read_all(connection: Connection) -> list[Version]:
    rows = connection.execute(select(versions).where(~versions.c.retired))
    return [Version(*row) for row in rows]


def publish(connection: Connection, hashes: Mapping[str, str], checked_at: int) -> list[Version]:
    """Add a version of each workflow, unless what they were checked against has changed."""
    if generation(connection) != checked_at:
        raise Conflict("Something else was published meanwhile. Publish again.")
    added = []
    for workflow, hash in hashes.items():
        latest = select(func.max(versions.c.number)).where(versions.c.workflow == workflow)
        version = Version(workflow, (connection.scalar(latest) or 0) + 1, hash, time.time())
        row = (workflow, version.number, hash, version.published_at, False)
        connection.execute(versions.insert().values(row))
        added.append(version)
    return added


def retire(connection: Connection, workflow: str) -> None:
    """Stop serving a workflow. Runs keep their graphs, and its numbers are never used again."""
    connection.execute(
        versions.update().where(versions.c.workflow == workflow).values(retired=True)
    )
