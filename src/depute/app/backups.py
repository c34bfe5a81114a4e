"""The whole database at once: backing it up, bringing it back, and moving it to Postgres."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from depute.app.files import appearing, writing
from depute.app.reloading import Reloader
from depute.app.settings import Settings
from depute.app.storage import (
    DATABASE_FILE,
    PROCESSES_FOLDER,
    STATE_FOLDER,
    address_in,
    connect,
    open_store,
    prepare_state,
    require_workspace,
)
from depute.core.config import CONFIG_FILE
from depute.core.errors import Conflict, DeputeError, NotFound
from depute.store import copying, restores, schema, sqlite
from depute.store.database import Database
from depute.store.owners import is_held


async def back_up(folder: Path, target: Path) -> None:
    """One moment of either database, as a SQLite file that appears once it is whole and safe.

    The database is only read, so its folder may be read-only.
    """
    async with _opened(folder) as (address, stack):
        if target.exists():
            raise Conflict(f"{target} exists already. Choose another name.")
        with appearing(target) as fresh:
            if address:
                await connect(stack, address).read(_copy_rows, fresh, target)
            else:
                _copy_pages(folder / STATE_FOLDER / DATABASE_FILE, fresh, target)
            with sqlite.writing(fresh, target) as copy:
                restores.guard(copy)
            fresh.chmod(0o600)


async def restore(folder: Path, backup: Path) -> int:
    """Never over a database that is in use or holds anything. Returns how many trees it guarded."""
    state = folder / STATE_FOLDER
    async with _opened(folder) as (address, stack):
        prepare_state(folder, state)
        if address:
            with writing(state), TemporaryDirectory(dir=state) as temporary:
                guarded = _make_ready(backup, fresh := Path(temporary, DATABASE_FILE), fresh)
                await _load(fresh, connect(stack, address))
            return guarded
    if any(state.glob(f"{DATABASE_FILE}*")):  # a log left behind would be read into the new file
        raise Conflict(f"{state} holds a database. Stop Depute and move that folder aside first.")
    with appearing(state / DATABASE_FILE) as fresh:
        return _make_ready(backup, fresh, state / DATABASE_FILE)


async def guard(folder: Path) -> int:
    """For a database that other tools have put back."""
    state = folder / STATE_FOLDER
    async with _opened(folder) as (address, stack):
        if address is None:
            _require(state / DATABASE_FILE)
        database, _ = await open_store(stack, state, address)
        return await database.write(restores.guard)


async def copy_to_postgres(folder: Path) -> dict[str, int]:
    """Returns the number of rows by table. The SQLite file stays, as a way back."""
    state = folder / STATE_FOLDER
    async with _opened(folder) as (address, stack):
        _require(state / DATABASE_FILE)
        if address is None:
            raise DeputeError(f'Name the Postgres database first, as "database" in {CONFIG_FILE}.')
        if any(map(is_held, (state / PROCESSES_FOLDER).glob("*.lock"))):
            raise Conflict("Depute is still running on the SQLite file. Stop it, then copy.")
        await open_store(stack, state, None)  # which migrates it
        return await _load(state / DATABASE_FILE, connect(stack, address))


@asynccontextmanager
async def _opened(folder: Path) -> AsyncIterator[tuple[str | None, AsyncExitStack]]:
    """The database's address. The settings stay open, since its driver may read .env too."""
    require_workspace(folder)
    async with Reloader(Settings(folder, {})) as loaded, AsyncExitStack() as stack:
        yield address_in(loaded.settings), stack


def _require(file: Path) -> None:
    if not file.is_file():
        raise NotFound(f"There is no database at {file}.")


def _make_ready(backup: Path, fresh: Path, name: Path) -> int:
    _copy_pages(backup, fresh, name)
    with sqlite.writing(fresh, name) as copy:
        schema.migrate(copy)
        return restores.guard(copy)


def _copy_pages(file: Path, fresh: Path, name: Path) -> None:
    _require(file)
    with sqlite.reading(file) as source:
        if schema.revision(source) is None:
            raise DeputeError(f"{file} is not a database of Depute's.")
        sqlite.copy(source, fresh, name)


def _copy_rows(source: Connection, fresh: Path, name: Path) -> None:
    if schema.revision(source) is None:
        raise NotFound("The database is empty, so there is nothing to back up.")
    with sqlite.writing(fresh, name) as copy:
        schema.migrate(copy)
        copying.copy(copy, source)


async def _load(file: Path, database: Database) -> dict[str, int]:
    def load(target: Connection) -> dict[str, int]:
        with sqlite.reading(file) as source:
            return copying.copy(target, source)

    await database.open()
    return await database.write(load)
