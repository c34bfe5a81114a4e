"""Where a workspace keeps its state: its folder, and which database."""

import logging
import re
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, cast

from depute.app.files import read_text, writing
from depute.app.settings import Settings
from depute.core.config import CONFIG_FILE
from depute.core.errors import NotFound
from depute.engine.engine import Engine
from depute.engine.relay import Relay
from depute.store import restores
from depute.store.database import Database
from depute.store.owners import LockFile, Presence
from depute.store.sqlite import Sqlite

if TYPE_CHECKING:
    from depute.cluster.dispatch import Dispatcher
    from depute.store.postgres import Postgres
    from depute.store.sessions import Session

STATE_FOLDER = ".depute"
DATABASE_FILE = "depute.db"
PROCESSES_FOLDER = "processes"
SERVER_LOCK = "server.lock"

log = logging.getLogger(__name__)


def require_workspace(folder: Path) -> None:
    if not (folder / CONFIG_FILE).is_file():
        above = next((up for up in folder.parents if (up / CONFIG_FILE).is_file()), None)
        fix = f"Use the workspace {above}, or make" if above else "Make"
        raise NotFound(f'{folder} has no {CONFIG_FILE}. {fix} one with "depute init".')


def prepare_state(folder: Path, state: Path) -> None:
    require_workspace(folder)
    with writing(state):
        state.mkdir(mode=0o700, exist_ok=True)
        ignore = state / ".gitignore"
        if not (ignore.exists() and ignore.stat().st_size):  # a full disk leaves it empty
            ignore.write_text("*\n")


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
        with writing(state):
            lock = LockFile(state / PROCESSES_FOLDER)
        stack.callback(lock.leave)
        file = Sqlite(state / DATABASE_FILE)
        stack.push_async_callback(file.close)
        await file.open()
        return file, lock
    from depute.store.sessions import Session

    database = connect(stack, address)
    if await database.open() and (state / DATABASE_FILE).exists():
        log.warning('The database is new. To keep earlier runs and versions, run "depute copy".')
    guarded = (
        0 if await database.read(restores.is_sealed) else await database.write(restores.take_over)
    )
    if guarded:
        log.warning("The database was loaded from a dump. Its unfinished runs ask before effects.")
    return database, await stack.enter_async_context(Session(database))


def connect(stack: AsyncExitStack, address: str) -> "Postgres":
    from depute.store.postgres import Postgres

    database = Postgres(address)
    stack.push_async_callback(database.close)
    return database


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
