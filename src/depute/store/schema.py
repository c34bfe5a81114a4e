"""Brings a database up to this release's schema."""

from pathlib import Path

from sqlalchemy import Connection, inspect, text

from depute.core.errors import DeputeError
from depute.store.tables import REVISION


def is_current(connection: Connection) -> bool:
    return revision(connection) == REVISION


def revision(connection: Connection) -> str | None:
    """Raises for a database of a newer release, before anything is written to it."""
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if found is not None and found > REVISION:
        raise DeputeError(
            f"The database has schema {found}, from a newer Depute. This release reads up to "
            f"{REVISION}, and has changed nothing. Upgrade Depute."
        )
    return found


def ping(connection: Connection) -> None:
    connection.execute(text("SELECT version_num FROM alembic_version"))


def migrate(connection: Connection) -> None:
    # Alembic takes a while to import, and most starts have nothing to migrate.
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    scripts = Path(__file__).with_name("migrations")
    config.set_main_option("script_location", str(scripts).replace("%", "%%"))
    command.upgrade(config, "head")
