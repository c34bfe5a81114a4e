from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from depute.app.workspace import Workspace
from depute.core.records import ChatMessage
from depute.core.values import Json
from depute.server.replies import reply
from depute.server.streams import EVENT_STREAM, event_stream

PATH = "/api/workflows/{id}/conversations/{name}"


@dataclass
class Conversation:
    workflow: str
    name: str
    messages: list[ChatMessage]


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    conversations, gate = workspace.conversations, workspace.gate

    @router.get(PATH, response_model=Conversation)
    async def get_conversation(id: str, name: str, request: Request) -> Response:
        await gate.check_conversation(request.user, id, name)
        return reply(
            Conversation(id, name, await conversations.messages(id, name, request.user.id))
        )

    @router.delete(PATH, status_code=204)
    async def erase_conversation(id: str, name: str, request: Request) -> None:
        """Cancel what is unfinished, and delete the conversation with all its runs."""
        await conversations.erase(id, name, request.user.id)

    @router.get(f"{PATH}/events", responses=EVENT_STREAM, response_class=Response)
    async def late_messages(
        id: str,
        name: str,
        request: Request,
        last_event_id: Annotated[int | None, Header(ge=0, lt=2**62)] = None,
    ) -> Response:
        """Replies that come after their turn has been answered, such as an approval's outcome."""
        await gate.check_conversation(request.user, id, name)
        late = await conversations.late_messages(id, name, last_event_id, request.user.id)

        async def events() -> AsyncIterator[list[Json]]:
            async for burst in late:
                await gate.check_conversation(request.user, id, name)  # it may have begun since
                yield [{"type": "message", **message} for message in burst]

        return event_stream(request, events())
