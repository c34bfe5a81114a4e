"""Sends the outbox to `notify`, signed, until each webhook is taken."""

import asyncio
import logging
from contextlib import suppress
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Self

from depute.app.settings import Settings
from depute.core.config import Notify
from depute.core.errors import DeputeError
from depute.store import outbox
from depute.store.database import Database
from depute.store.outbox import Notice

if TYPE_CHECKING:
    from aiohttp import ClientSession

POLL_SECONDS = 0.2
TRY_SECONDS = 15.0
LEASE_SECONDS = 20.0  # for which no other process sends the same one; longer than a try
FIRST_PAUSE_SECONDS = 1.0
LONGEST_PAUSE_SECONDS = 600.0
PARTING_SECONDS = 3.0  # how long a process that is leaving goes on sending
AT_ONCE = 16

log = logging.getLogger(__name__)


class Webhooks:
    def __init__(self, database: Database, settings: Settings) -> None:
        self.database = database
        self.settings = settings
        self._leaving = asyncio.Event()

    async def __aenter__(self) -> Self:
        self._sender = asyncio.create_task(self._keep_sending())
        return self

    async def __aexit__(self, *error: object) -> None:
        """One last round, or a short command's webhooks would wait for the next process."""
        self._leaving.set()
        with suppress(TimeoutError):
            await asyncio.wait_for(self._sender, PARTING_SECONDS)

    async def _keep_sending(self) -> None:
        last = False
        while not last:
            with suppress(TimeoutError):
                last = await asyncio.wait_for(self._leaving.wait(), POLL_SECONDS)
            with suppress(DeputeError):  # the store or the settings, which others report
                await self._send_due()

    async def _send_due(self) -> None:
        while notify := self.settings.current.config.notify:
            if not await self.database.read(outbox.any_due):
                return
            import aiohttp

            notices = await self.database.write(outbox.lease, AT_ONCE, LEASE_SECONDS)
            timeout = aiohttp.ClientTimeout(total=TRY_SECONDS)
            async with aiohttp.ClientSession(timeout=timeout) as http:
                await asyncio.gather(*(self._send(http, notify, notice) for notice in notices))

    async def _send(self, http: "ClientSession", notify: Notify, notice: Notice) -> None:
        pause = min(FIRST_PAUSE_SECONDS * 2 ** min(notice.tries, 20), LONGEST_PAUSE_SECONDS)
        try:
            fault = await _post(http, notify, notice)
        except asyncio.CancelledError:
            await self.database.write(outbox.postpone, notice.id, pause)
            raise
        if fault is None:
            return await self.database.write(outbox.taken, notice.id)
        log.warning("Webhook %s was not taken: %s. Next try in %g s.", notice.id, fault, pause)
        return await self.database.write(outbox.postpone, notice.id, pause)


async def _post(http: "ClientSession", notify: Notify, notice: Notice) -> str | None:
    """What went wrong, if anything. It never quotes the address, which may hold a secret."""
    from standardwebhooks.webhooks import Webhook

    secret, now, body = notify.secret, datetime.now(UTC), notice.body.encode()
    signer = Webhook(secret if secret.startswith("whsec_") else secret.encode())
    headers = {
        "Content-Type": "application/json",
        "webhook-id": notice.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(notice.id, now, body),
    }
    try:
        async with http.post(notify.url, data=body, headers=headers, allow_redirects=False) as sent:
            return None if 200 <= sent.status < 300 else f"the answer was {sent.status}"
    except Exception as error:
        return f"there was no answer ({type(error).__name__})"
