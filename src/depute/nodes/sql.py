from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

import sqlalchemy

from depute.core.config import SqlConnection
from depute.core.mapping import Signature
from depute.core.node import Finding, Required
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call
from depute.nodes._database import open_database
from depute.nodes._tool import ToolNode, check_connection, connection_of


class Sql(ToolNode):
    """Runs one SQL statement."""

    type: Literal["sql"] = "sql"
    connection: Required
    query: Required
    """One statement, with `:name` for each parameter."""
    write: bool = False
    """Without this, the database refuses any change."""

    label = "SQL"

    @cached_property
    def statement(self) -> sqlalchemy.TextClause:
        return sqlalchemy.text(self.query)

    @cached_property
    def parameters(self) -> list[str]:
        return list(self.statement.compile().params)

    def signature(self, catalog: Catalog) -> Signature:
        return Signature("", {"properties": {name: {} for name in self.parameters}})

    def is_effect(self, catalog: Catalog) -> bool:
        return self.write

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        yield from check_connection(self.connection, SqlConnection, catalog)
        if "{{" in self.query:
            message = 'A query is not a template. Write :name there, and map it under "inputs".'
            yield Finding(("query",), message)

    async def call(self, call: Call) -> Any:
        env = call.run.env
        url = connection_of(call.run, self.connection, SqlConnection).url
        database = await env.resource(
            ("sql", self.connection, self.write), lambda: open_database(url, env.folder, self.write)
        )
        values = {name: call.payload.get(name) for name in self.parameters}
        return await database.execute(self.statement, values)
