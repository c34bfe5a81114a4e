"""On Postgres each process holds a session, by which the others know that it is alive."""

import asyncio
import secrets
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import psycopg

from depute.core.errors import Unavailable
from depute.store import runs
from depute.store.postgres import CHANNEL, WRITER, Postgres

BEAT_SECONDS = 0.5
MISSED_BEATS = 6  # time enough for a live process to connect again when Postgres has restarted
FROZEN_SECONDS = 15
STALLED_WRITER_SECONDS = 5
PROCESS = "depute process "

# A process that is frozen or cut off keeps its sessions, and perhaps the write lock, so they are
# ended for it. Postgres's own idle timeouts miss a session that stopped in mid-statement.
_BEAT = f"""
    SELECT application_name, CASE
        WHEN usename = current_user AND wait_event_type = 'Client' AND now() - state_change >
            CASE application_name WHEN '{WRITER}' THEN {STALLED_WRITER_SECONDS}
            ELSE {FROZEN_SECONDS} END * interval '1 second'
        THEN pg_terminate_backend(pid) END
    FROM pg_stat_activity
    WHERE datname = current_database() AND (
        starts_with(application_name, '{PROCESS}')
        OR application_name = '{WRITER}' AND xact_start IS NOT NULL)
""".encode()

Link = psycopg.AsyncConnection[Any]


class Session:
    def __init__(self, database: Postgres) -> None:
        self.database = database
        self.id = secrets.token_hex(8)
        self.hear: Callable[[str], None] = lambda message: None
        self.seen = False
        self._alive: set[str] = set()
        self._missed: dict[str, int] = {}  # beats in a row, by owner
        self._tried = asyncio.Event()
        self._leaving = False

    async def __aenter__(self) -> Self:
        self._keeper = asyncio.create_task(self._keep())
        await self._tried.wait()
        return self

    async def __aexit__(self, *error: object) -> None:
        self._leaving = True  # the driver may turn a cancel into an error of its own
        self._keeper.cancel()
        await asyncio.gather(self._keeper, return_exceptions=True)
        with suppress(Unavailable):  # the others then find out by themselves
            if self.id in await self.database.read(runs.owners):
                await self.database.write(runs.release, self.id)

    def dead_among(self, owners: list[str]) -> list[str]:
        # One that owned nothing for a while may have woken since, so its count begins again.
        self._missed = {id: self._missed.get(id, 0) for id in owners if id not in self._alive}
        return [id for id, beats in self._missed.items() if beats >= MISSED_BEATS]

    async def _keep(self) -> None:
        settings = self.database.settings(PROCESS + self.id)
        while not self._leaving:
            with suppress(psycopg.Error):  # every read and write reports it
                async with await Link.connect(autocommit=True, **settings) as link:
                    await self._hold(link)
            self.seen = False
            self._missed.clear()
            self._tried.set()
            await asyncio.sleep(BEAT_SECONDS)

    async def _hold(self, link: Link) -> None:
        await link.execute(f"LISTEN {CHANNEL}".encode())
        self.seen = True
        self._tried.set()
        while True:
            rows = await (await link.execute(_BEAT)).fetchall()
            self._alive = {name.removeprefix(PROCESS) for name, _ in rows}
            self._missed = {id: n + 1 for id, n in self._missed.items() if id not in self._alive}
            async for notice in link.notifies(timeout=BEAT_SECONDS):
                self.hear(notice.payload)
