from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response

from depute.app.workspace import Workspace
from depute.core.records import ChatMessage
from depute.core.values import Json
from depute.server.replies import reply
from depute.server.streams import EVENT_STREAM, event_stream

PATH = "/api/workflows/{id}/conversations/{name}"

Key = Annotated[str | None, Query(description="For an admin: the key whose conversation it is")]


@dataclass
class Conversation:
    workflow: str
    name: str
    messages: list[ChatMessage]


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    conversations, gate = workspace.conversations, workspace.gate

    @router.get(PATH, response_model=Conversation)
    async def get_conversation(id: str, name: str, request: Request, key: Key = None) -> Response:
        keeper = await gate.keeper(request.user, id, name, key)
        return reply(Conversation(id, name, await conversations.messages(id, name, keeper)))

    @router.delete(PATH, status_code=204)
    async def erase_conversation(id: str, name: str, request: Request, key: Key = None) -> None:
        """Cancel what is unfinished, and delete the conversation with all its runs."""
        await conversations.erase(id, name, await gate.keeper(request.user, id, name, key))

    @router.get(f"{PATH}/events", responses=EVENT_STREAM, response_class=Response)
    async def late_messages(
        id: str,
        name: str,
        request: Request,
        key: Key = None,
        last_event_id: Annotated[int | None, Header(ge=0, lt=2**62)] = None,
    ) -> Response:
        """Replies that come after their turn has been answered, such as an approval's outcome."""
        keeper = await gate.keeper(request.user, id, name, key)
        late = await conversations.late_messages(id, name, last_event_id, keeper)

        async def events() -> AsyncIterator[list[Json]]:
            async for burst in late:
                await gate.keeper(request.user, id, name, key)  # it may have begun since
                yield [{"type": "message", **message} for message in burst]

        return event_stream(request, events())
