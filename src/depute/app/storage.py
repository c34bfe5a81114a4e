"""Which database a workspace uses, and the move from one to the other."""

import asyncio
import logging
import re
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast

from sqlalchemy import Connection

from depute.app.files import read_text
from depute.app.settings import Settings
from depute.core.config import CONFIG_FILE
from depute.core.errors import Conflict, DeputeError, NotFound
from depute.engine.engine import Engine
from depute.engine.relay import Relay
from depute.store import copying
from depute.store.database import Database
from depute.store.owners import LockFile, Presence, is_held
from depute.store.sqlite import Sqlite

if TYPE_CHECKING:
    from depute.cluster.dispatch import Dispatcher
    from depute.store.postgres import Postgres
    from depute.store.sessions import Session

STATE_FOLDER = ".depute"
DATABASE_FILE = "depute.db"
PROCESSES_FOLDER = "processes"

log = logging.getLogger(__name__)


def address_in(settings: Settings) -> str | None:
    """The value of `database`. Files that cannot be loaded must not lead to the wrong store."""
    if settings.fault is None:
        return settings.current.config.database
    if re.search(r"""(?m)^[^#\n]*\bdatabase["']?\s*:""", read_text(settings.folder, CONFIG_FILE)):
        raise settings.fault
    return None


async def open_store(
    stack: AsyncExitStack, state: Path, address: str | None
) -> tuple[Database, Presence]:
    if address is None:
        lock = LockFile(state / PROCESSES_FOLDER)
        stack.callback(lock.leave)
        file = Sqlite(state / DATABASE_FILE)
        stack.push_async_callback(file.close)
        await file.open()
        return file, lock
    from depute.store.postgres import Postgres
    from depute.store.sessions import Session

    database = Postgres(address)
    stack.push_async_callback(database.close)
    if await database.open() and (state / DATABASE_FILE).exists():
        log.warning('The database is new. To keep earlier runs and versions, run "depute copy".')
    return database, await stack.enter_async_context(Session(database))


async def join_others(
    stack: AsyncExitStack, engine: Engine, settings: Settings
) -> "Dispatcher | None":
    """On Postgres, hear the other processes. With Temporal, leave every tree to its workers."""
    database, session = cast("Postgres", engine.database), cast("Session", engine.presence)
    engine.relay = Relay(database, engine.trees)
    session.hear = engine.relay.hear
    if not (address := settings.current.config.temporal):
        return None
    from depute.cluster.dispatch import Dispatcher

    engine.adopts = False
    dispatcher = Dispatcher(address, f"depute-{await database.identity()}", settings.variables())
    engine.summon = (await stack.enter_async_context(dispatcher)).summon
    return dispatcher


async def copy_to_postgres(folder: Path) -> dict[str, int]:
    """Returns the number of rows by table. The SQLite file stays, as a way back."""
    settings, state = Settings(folder, {}), folder / STATE_FOLDER
    if not (state / DATABASE_FILE).exists():
        raise NotFound(f"There is nothing to copy: {state / DATABASE_FILE} does not exist.")
    await asyncio.to_thread(settings.load)
    if (address := address_in(settings)) is None:
        raise DeputeError(f'Name the Postgres database first, as "database" in {CONFIG_FILE}.')
    if any(map(is_held, (state / PROCESSES_FOLDER).glob("*.lock"))):
        raise Conflict("Depute is still running on the SQLite file. Stop it, then copy.")
    from depute.store.postgres import Postgres

    async with AsyncExitStack() as stack:
        source, _ = await open_store(stack, state, None)
        target = Postgres(address)
        stack.push_async_callback(target.close)
        await target.open()
        loop = asyncio.get_running_loop()

        def copy_from(file: Connection) -> dict[str, int]:
            async def write() -> dict[str, int]:
                return await target.write(copying.copy, file)

            return asyncio.run_coroutine_threadsafe(write(), loop).result()

        return await source.read(copy_from)
