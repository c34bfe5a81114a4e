import asyncio
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import depute
from depute.core.errors import Conflict
from depute.store import requests
from depute.store.tables import metadata
from tests.support.files import write_workspace


async def test_the_migrations_make_the_schema_that_the_code_expects(build):
    database = (await build()).database
    assert (
        await database.read(lambda c: compare_metadata(MigrationContext.configure(c), metadata))
        == []
    )


async def test_one_failing_change_does_not_fail_its_group(build):
    def refuse(connection):
        requests.remember(connection, "undone", "body", "run")
        raise Conflict("no")

    database = (await build()).database
    writes = [database.write(requests.remember, "kept", "body", "run"), database.write(refuse)]
    assert [type(r) for r in await asyncio.gather(*writes, return_exceptions=True)] == [
        type(None),
        Conflict,
    ]
    found = [await database.read(requests.recall, id, "body") for id in ("kept", "undone")]
    assert found == ["run", None]


@pytest.mark.sqlite_only
async def test_a_database_from_a_newer_release_is_refused_untouched(tmp_path):
    async with depute.Workspace(write_workspace(tmp_path)):
        path = tmp_path / ".depute/depute.db"
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("update alembic_version set version_num = '9999'")
    before = path.read_bytes()
    with pytest.raises(depute.DeputeError, match="newer Depute"):
        await depute.Workspace(tmp_path).__aenter__()
    assert path.read_bytes() == before
