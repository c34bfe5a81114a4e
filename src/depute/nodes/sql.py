import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from depute.core.config import SqlConnection
from depute.core.mapping import Signature
from depute.core.node import Finding, Required
from depute.core.workflow import Catalog, Workflow
from depute.nodes._call import Call
from depute.nodes._database import database_of
from depute.nodes._sending import Sending
from depute.nodes._statement import Statement
from depute.nodes._tool import ToolNode, check_connection, connection_of

_TEMPLATE = re.compile(r"\{\{-?\s*[A-Za-z_]\w*\s*([.|\[]|\}\})")  # not the array '{{1},{2}}'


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
    def statement(self) -> Statement:
        return Statement.read(self.query)

    def signature(self, catalog: Catalog) -> Signature:
        return Signature("", {"properties": {name: {} for name in self.statement.names}})

    def is_effect(self, catalog: Catalog) -> bool:
        return self.write

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        yield from super().check(workflow, catalog)
        yield from check_connection(self.connection, SqlConnection, catalog)
        if _TEMPLATE.search(self.query):
            message = 'A query is not a template. Write :name there, and map it under "inputs".'
            yield Finding(("query",), message)
        connection = catalog.config.connections.get(self.connection)
        if isinstance(connection, SqlConnection) and connection.url.startswith("sqlite:"):
            yield from self._untyped_findings()
        if self.statement.changes and not self.write:
            message = 'The database will refuse this change. Add "write: true" to allow it.'
            yield Finding(("query",), message, "warning")
        if self.statement.positional:
            yield Finding(("query",), "Parameters go by name. Write :name in place of ? or $1.")
        if self.statement.several:
            yield Finding(("query",), "A query is one statement. Give each a node of its own.")

    def _untyped_findings(self) -> Iterator[Finding]:
        """SQLite orders text above every number, so `sum(total) > :least` would never hold."""
        for name in self.statement.names:
            mapping = self.inputs.get(name)
            is_text = mapping is None or (mapping.ai is not None and mapping.type is None)
            ordered = rf"(?<![<-])[<>]=?\s*:{name}\b|:{name}\s*(<(?!>)|>)|between\s+:{name}\b"
            if is_text and re.search(ordered, self.query, re.I):
                message = (
                    f'The model gives "{name}" as text, which SQLite may not compare as a number. '
                    "Map it as {ai: …, type: number}, or with type: string if it is text."
                )
                yield Finding(("query",), message, "warning")

    async def call(self, call: Call) -> Any:
        with Sending(self.connection, self.seconds) as sending:
            connection = connection_of(call.run.env, self.connection, SqlConnection)
            database = await database_of(call.run.env, connection, self.write)
            return await database.execute(self.statement, call.payload, sending)
