from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Header, Request, Response

from depute.app.workspace import Workspace
from depute.core.records import ChatMessage
from depute.server.replies import EVENT_STREAM, event_stream, reply

PATH = "/api/workflows/{id}/conversations/{name}"


@dataclass
class Conversation:
    workflow: str
    name: str
    messages: list[ChatMessage]


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    conversations = workspace.conversations

    @router.get(PATH, response_model=Conversation)
    async def get_conversation(id: str, name: str, request: Request) -> Response:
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
        late = await conversations.late_messages(id, name, last_event_id, request.user.id)
        return event_stream([{"type": "message", **m} for m in burst] async for burst in late)
