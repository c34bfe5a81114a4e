"""Published workflows as the models of an OpenAI-style Chat Completions API."""

import asyncio
import time
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, BeforeValidator, Field

from depute.app.narration import Narration, RunFailed
from depute.app.outward import error_for
from depute.app.principal import Principal
from depute.app.requests import Data, RunRequest, Text, parse
from depute.app.workspace import Workspace
from depute.core.errors import DeputeError, NotFound
from depute.core.records import Run
from depute.core.values import Json, fingerprint
from depute.core.workflow import Workflow
from depute.engine.admission import Ticket
from depute.server.context import stated_context
from depute.server.replies import reply
from depute.server.streams import EVENT_STREAM, data_frame, event_stream

RETRY_SECONDS = 60  # OpenAI's clients pause for 8 at most


class ModelNotFound(NotFound):
    code = "model_not_found"


def _joined(content: Any) -> Any:
    if not isinstance(content, list):
        return "" if content is None else content
    texts = [part.get("text") if isinstance(part, dict) else None for part in content]
    if not all(isinstance(text, str) for text in texts):
        raise ValueError("A workflow takes text only, and no images, audio or files.")
    return "\n".join(map(str, texts))


class SentMessage(BaseModel):
    role: Literal["system", "developer", "user", "assistant", "tool", "function"]
    content: Annotated[Text, BeforeValidator(_joined)] = ""


class Completion(BaseModel):
    """Other fields, such as `temperature` and `tools`, are ignored: the workflow has its own."""

    model: Text
    messages: list[SentMessage]
    stream: bool | None = None
    stream_options: Json | None = None
    input: Data | None = Field(None, description="The workflow's declared inputs.")
    n: int | None = None
    response_format: Json | None = None
    tool_choice: str | Json | None = None

    def turns(self) -> list[tuple[str, str]]:
        """The user's and the assistant's text. Refuses what cannot be given as it was asked."""
        if self.n not in (None, 1):
            raise DeputeError('A workflow gives one reply, so "n" must be 1.')
        if (self.response_format or {}).get("type", "text") != "text":
            raise DeputeError('The workflow shapes its own reply. Leave out "response_format".')
        if self.tool_choice not in (None, "auto", "none"):
            raise DeputeError('A workflow calls only its own tools. Leave out "tool_choice".')
        spoken = [m for m in self.messages if m.role not in ("system", "developer")]
        if not spoken or spoken[-1].role != "user":
            raise DeputeError('The last of "messages" must have the role "user".')
        earlier = [m for m in spoken[:-1] if m.role in ("user", "assistant") and m.content]
        return [(m.role, m.content) for m in (*earlier, spoken[-1])]


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    gate = workspace.gate
    # OpenAI's clients send a request again when it times out, with no idempotency key.
    unanswered: dict[str, Ticket] = {}

    def forget(same: str, ticket: Ticket) -> None:
        if unanswered.get(same) is ticket:
            del unanswered[same]

    @router.get("/v1/models")
    async def list_models(request: Request) -> Json:
        found = await gate.all_published(request.user)
        return {"object": "list", "data": [_model(workflow, at) for workflow, at in found]}

    @router.get("/v1/models/{id}")
    async def get_model(id: str, request: Request) -> Json:
        for workflow, at in await gate.all_published(request.user):
            if workflow.id == id:
                return _model(workflow, at)
        raise ModelNotFound(f'There is no published workflow "{id}" that this key may start.')

    @router.post("/v1/chat/completions", responses=EVENT_STREAM)
    async def create_completion(body: Completion, request: Request) -> Response:
        """One run. Earlier messages are its history, and the reply is the root's text alone."""
        who, headers = request.user, request.headers
        *history, (_, message) = body.turns()
        asked = {"message": message, "input": body.input, "ctx": stated_context(headers)}
        key = headers.get("idempotency-key")
        same = fingerprint([who.id, body.model, asked, history, key])
        try:
            await gate.published(who, body.model)
        except NotFound as error:
            raise ModelNotFound(str(error)) from None
        is_retry = headers.get("x-stainless-retry-count", "0") != "0"
        if (ticket := unanswered.get(same) if is_retry else None) is None:
            wanted = parse(RunRequest, asked | {"stream": bool(body.stream)})
            ticket = await gate.start(who, body.model, wanted, key, history)
        answer = _Answer(workspace, who, ticket, body)
        if body.stream:
            return event_stream(request, await answer.chunks(), _frame)
        unanswered[same] = ticket
        try:
            return reply(await answer.whole())
        finally:
            # Kept for good, it would answer some later request that only has the same words.
            if await request.is_disconnected():
                asyncio.get_running_loop().call_later(RETRY_SECONDS, forget, same, ticket)
            else:
                forget(same, ticket)


def _model(workflow: Workflow, at: float) -> Json:
    return {"id": workflow.id, "object": "model", "created": int(at), "owned_by": "depute"}


def _frame(chunk: Json | None) -> bytes:
    return b"data: [DONE]\n\n" if chunk is None else data_frame(chunk)


class _Answer:
    """A run that has been started, as a completion."""

    def __init__(self, workspace: Workspace, who: Principal, ticket: Ticket, body: Completion):
        self.workspace = workspace
        self.who = who
        self.ticket = ticket
        self.body = body
        self.head = {"id": ticket.run, "created": int(time.time()), "model": body.model}

    def _final(self, error: DeputeError) -> RunFailed:
        """Now that there is a run, no error may invite the client to start another."""
        return RunFailed(f"{error_for(self.who, error)} The run is {self.ticket.run}.")

    async def _narration(self) -> Narration:
        return Narration(self.ticket.run, await self.workspace.gate.workflow_of(self.ticket.run))

    async def whole(self) -> Json:
        try:
            narration = await self._narration()
            run = await self.workspace.runs.result(self.ticket)
        except DeputeError as error:
            raise self._final(error) from None
        message = {"role": "assistant", "content": narration.rest(self.who, run)}
        choice = {"index": 0, "message": message, "finish_reason": "stop"}
        return self.head | {"object": "chat.completion", "choices": [choice], "usage": _usage(run)}

    async def chunks(self) -> AsyncIterator[list[Json | None]]:
        try:
            narration = await self._narration()
            return self._chunks(narration, await self.workspace.runs.events(self.ticket.run))
        except DeputeError as error:
            raise self._final(error) from None

    async def _chunks(
        self, narration: Narration, bursts: AsyncIterator[list[Json]]
    ) -> AsyncIterator[list[Json | None]]:
        # Asked for now, while the run is in memory and need not be read back.
        ending = asyncio.ensure_future(self.workspace.runs.result(self.ticket))
        try:
            yield [self._chunk({"role": "assistant", "content": ""})]
            async for burst in bursts:
                if text := narration.hear(burst):
                    yield [self._chunk({"content": text})]
            run = await ending
        finally:
            ending.cancel()
        rest = narration.rest(self.who, run)
        last = [*([self._chunk({"content": rest})] if rest else ()), self._chunk({}, "stop")]
        if (self.body.stream_options or {}).get("include_usage"):
            last.append(self._chunk({}) | {"choices": [], "usage": _usage(run)})
        yield [*last, None]

    def _chunk(self, delta: Json, finish: str | None = None) -> Json:
        choice = {"index": 0, "delta": delta, "finish_reason": finish}
        return self.head | {"object": "chat.completion.chunk", "choices": [choice]}


def _usage(run: Run) -> Json:
    read, written = run.usage["input_tokens"], run.usage["output_tokens"]
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}
