"""Agno, storing nothing."""

from contextlib import asynccontextmanager
from uuid import uuid4

from agno.agent import Agent, RunContentEvent
from agno.models.openai import OpenAIChat
from openai import AsyncOpenAI

from benchmarks import refund


@asynccontextmanager
async def opened(url, http, stream):
    client = AsyncOpenAI(base_url=url, api_key="none", http_client=http, max_retries=0)
    shared = {"model": OpenAIChat(id="scripted", async_client=client), "telemetry": False}
    specialist = Agent(instructions=refund.SPECIALIST, tools=[refund.lookup_order], **shared)

    async def request_refund(request: str) -> str:
        return await ask(specialist, request)

    request_refund.__doc__ = refund.DELEGATE
    front = Agent(instructions=refund.FRONT, tools=[request_refund], **shared)
    yield lambda message: (listen if stream else ask)(front, message)


async def ask(agent, message):
    return (await agent.arun(message, session_id=str(uuid4()))).content


async def listen(agent, message):
    text = ""
    async for event in agent.arun(message, session_id=str(uuid4()), stream=True):
        if isinstance(event, RunContentEvent):
            text += event.content or ""
    return text
