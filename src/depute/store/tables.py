"""The current schema. A change here needs a migration, and a new `REVISION`.

Users' text is kept inside JSON text, where a NUL is an escape that every database can hold.
Ids and names are `Label`s.
"""

import re
from importlib import import_module
from typing import TYPE_CHECKING

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Dialect,
    Double,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    TypeDecorator,
    text,
)

if TYPE_CHECKING:
    from sqlalchemy.dialects.sqlite import Insert

REVISION = "0001"

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Label(TypeDecorator[str]):
    """Bare text. What one database or the other cannot hold is replaced, in rows and in queries."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


metadata = MetaData()
# Compared byte by byte, so that all that came from one run is one range of ids.
RunId = Label().with_variant(Label(collation="C"), "postgresql")


def insert_for(dialect: str, table: Table) -> "Insert":
    """One that takes ON CONFLICT, which both dialects spell alike."""
    insert: Insert = import_module(f"sqlalchemy.dialects.{dialect}").insert(table)
    return insert


def _partial(name: str, where: str, *columns: str) -> Index:
    return Index(name, *columns, sqlite_where=text(where), postgresql_where=text(where))


# Every step of a tree, in chunks. Two writers of one tree would collide on the key.
journal = Table(
    "journal",
    metadata,
    Column("root", RunId, primary_key=True),
    Column("chunk", Integer, primary_key=True, autoincrement=False),
    Column("entries", Text, nullable=False),
)

# What lists and scheduling need of each run. The journal holds the rest.
runs = Table(
    "runs",
    metadata,
    Column("id", RunId, primary_key=True),
    Column("parent", RunId),
    Column("workflow", Label, nullable=False),
    Column("status", Text, nullable=False),
    Column("started_at", Double, nullable=False),
    Column("summary", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("conversation", Label),
    Column("thread", Text),  # the conversation's id
    Column("turn", Integer),
    Column("owner", Text),  # the process that is advancing this tree
    Column("wakes", Integer, nullable=False, server_default="0"),  # news that it has not acted on
    Column("cancelled", Boolean),
    Index("runs_by_time", "started_at"),
    Index("runs_by_workflow", "workflow", "started_at"),
    _partial("runs_by_status", "status <> 'completed'", "status", "started_at"),
    _partial("runs_by_conversation", "conversation IS NOT NULL", "conversation", "started_at"),
    _partial("runs_by_thread", "thread IS NOT NULL", "thread", "turn"),
    _partial("runs_owned", "owner IS NOT NULL", "owner"),
    _partial("runs_to_wake", "wakes > 0", "wakes"),
)

# Workflow files, and the lists of them that trees are fixed to, by content hash.
sources = Table(
    "sources",
    metadata,
    Column("hash", Label, primary_key=True),
    Column("text", Text, nullable=False),
)

versions = Table(
    "versions",
    metadata,
    Column("workflow", Label, primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("hash", Label, nullable=False),
    Column("published_at", Double, nullable=False),
    Column("retired", Boolean, nullable=False),  # its workflow was deleted
)

conversations = Table(
    "conversations",
    metadata,
    Column("id", Text, primary_key=True),
    Column("ctx", Text, nullable=False),
    Column("turns", Integer, nullable=False),
)

messages = Table(
    "messages",
    metadata,
    Column("id", BigInteger().with_variant(Integer, "sqlite"), primary_key=True),
    Column("thread", Text, nullable=False),
    Column("role", Text, nullable=False),  # user, assistant, or a note that only agents see
    Column("content", Text, nullable=False),
    Column("run", RunId, nullable=False),
    Column("at", Double, nullable=False),
    Column("late", Boolean, nullable=False),
    Index("messages_by_thread", "thread", "id"),
    sqlite_autoincrement=True,  # watchers resume by id, so an erased one is never used again
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", Label, primary_key=True),
    Column("run", RunId, nullable=False),
    Column("workflow", Label, nullable=False),
    Column("thread", Text),
    Column("kind", Text, nullable=False),
    Column("team", Label),
    Column("status", Text, nullable=False),
    Column("details", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("due_at", Double),  # cleared once the task is no longer open
    Column("answer", Text),
    Column("answered_at", Double),
    Index("tasks_by_run", "run"),
    # The last two let one team's inbox be found without reading every task.
    Index("tasks_by_status", "status", "created_at", "id", "kind", "team"),
    _partial("tasks_by_thread", "thread IS NOT NULL", "thread"),
    _partial("tasks_due", "due_at IS NOT NULL", "due_at"),
)

# Idempotency keys, and the run that each one started.
requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("body", Text, nullable=False),
    Column("run", RunId, nullable=False),
    Index("requests_by_run", "run"),
)

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Label, nullable=False, unique=True),
    Column("name", Label, nullable=False),
    Column("role", Text, nullable=False),
    Column("scope", Text, nullable=False),  # JSON: what else is fixed in the key
    Column("created_at", Double, nullable=False),
    Column("revoked_at", Double),
)

# Webhooks that have not been taken yet.
outbox = Table(
    "outbox",
    metadata,
    Column("id", Text, primary_key=True),
    Column("run", RunId, nullable=False),
    Column("body", Text, nullable=False),
    Column("due_at", Double, nullable=False),
    Column("tries", Integer, nullable=False),
    Index("outbox_due", "due_at"),
    Index("outbox_by_run", "run"),
)
