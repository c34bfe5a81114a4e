"""Reading, watching and erasing conversations."""

import asyncio
from collections.abc import AsyncIterator

from depute.app.runs import Runs
from depute.core.records import ChatMessage
from depute.store import conversations
from depute.store.conversations import thread_id
from depute.store.keys import ADMIN


class Conversations:
    def __init__(self, runs: Runs) -> None:
        self.runs = runs
        self.engine = runs.engine
        self.database = runs.database

    async def messages(self, workflow: str, name: str, key_id: str = ADMIN) -> list[ChatMessage]:
        thread = thread_id(key_id, workflow, name)
        await self.database.read(conversations.require, thread)
        return await self.database.read(conversations.read_messages, thread)

    async def late_messages(
        self, workflow: str, name: str, after: int | None = None, key_id: str = ADMIN
    ) -> AsyncIterator[list[ChatMessage]]:
        """Replies that nobody was waiting for, from now or from the message id `after`."""
        thread = thread_id(key_id, workflow, name)
        if after is None:
            after = await self.database.read(conversations.last_message_id)
        return self._follow(thread, after)

    async def _follow(self, thread: str, after: int) -> AsyncIterator[list[ChatMessage]]:
        seen = -1
        while not self.engine.stopping:
            # One query of the engine's tells all watchers whether any conversation has moved.
            if seen != (seen := self.engine.lookout.last_message):
                found = await self.database.read(conversations.read_messages, thread, after=after)
                after = found[-1]["id"] if found else after
                if late := [message for message in found if message["late"]]:
                    yield late
            await self.engine.lookout.next_look()

    async def erase(self, workflow: str, name: str, key_id: str = ADMIN) -> None:
        """Cancels what is unfinished, then deletes the conversation with all its runs."""
        thread = thread_id(key_id, workflow, name)
        await self.database.read(conversations.require, thread)
        while not await self.database.write(conversations.erase, thread):
            unfinished = await self.database.read(conversations.unfinished, thread)
            await asyncio.gather(*map(self.runs.cancel, unfinished))
