"""The whole database at once: backing it up, bringing it back, and moving it to Postgres."""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from sqlalchemy import Connection

from depute.app.files import appearing, writing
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
from depute.store.owners import is_held


async def back_up(folder: Path, target: Path) -> None:
    """One moment of either database, as a SQLite file that appears once it is whole and safe.

    The database is only read, so its folder may be read-only.
    """
    address, file = await _address(folder), folder / STATE_FOLDER / DATABASE_FILE
    if target.exists():
        raise Conflict(f"{target} exists already. Choose another name.")
    with appearing(target) as fresh:
        if address:
            async with AsyncExitStack() as stack:
                await connect(stack, address).read(_copy_rows, fresh, target)
        else:
            _copy_pages(file, fresh, target)
        with sqlite.writing(fresh, target) as copy:
            restores.guard(copy)
        fresh.chmod(0o600)


async def restore(folder: Path, backup: Path) -> int:
    """Never over a database that is in use or holds anything. Returns how many trees it guarded."""
    address, state = await _address(folder), folder / STATE_FOLDER
    file = state / DATABASE_FILE
    prepare_state(folder, state)
    if address:
        with writing(state), TemporaryDirectory(dir=state) as temporary:
            guarded = _make_ready(backup, fresh := Path(temporary, DATABASE_FILE), fresh)
            await _load(fresh, address)
        return guarded
    if any(state.glob(f"{DATABASE_FILE}*")):  # a log left behind would be read into the new file
        raise Conflict(f"{state} holds a database. Stop Depute and move that folder aside first.")
    with appearing(file) as fresh:
        return _make_ready(backup, fresh, file)


async def guard(folder: Path) -> int:
    """For a database that other tools have put back."""
    address, state = await _address(folder), folder / STATE_FOLDER
    if address is None:
        _require(state / DATABASE_FILE)
    async with AsyncExitStack() as stack:
        database, _ = await open_store(stack, state, address)
        return await database.write(restores.guard)


async def copy_to_postgres(folder: Path) -> dict[str, int]:
    """Returns the number of rows by table. The SQLite file stays, as a way back."""
    address, state = await _address(folder), folder / STATE_FOLDER
    _require(state / DATABASE_FILE)
    if address is None:
        raise DeputeError(f'Name the Postgres database first, as "database" in {CONFIG_FILE}.')
    if any(map(is_held, (state / PROCESSES_FOLDER).glob("*.lock"))):
        raise Conflict("Depute is still running on the SQLite file. Stop it, then copy.")
    async with AsyncExitStack() as stack:
        await open_store(stack, state, None)  # which migrates it
        return await _load(state / DATABASE_FILE, address)


async def _address(folder: Path) -> str | None:
    require_workspace(folder)
    settings = Settings(folder, {})
    await asyncio.to_thread(settings.load)
    await settings.aclose()
    return address_in(settings)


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


async def _load(file: Path, address: str) -> dict[str, int]:
    def load(target: Connection) -> dict[str, int]:
        with sqlite.reading(file) as source:
            return copying.copy(target, source)

    async with AsyncExitStack() as stack:
        target = connect(stack, address)
        await target.open()
        return await target.write(load)
