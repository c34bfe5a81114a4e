import asyncio

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from depute.core.errors import Conflict
from depute.store import requests
from depute.store.tables import metadata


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
