"""LangGraph, with a checkpoint in SQLite after every step of both agents."""

from contextlib import asynccontextmanager
from tempfile import TemporaryDirectory
from uuid import uuid4

from langchain.agents import create_agent
from langchain.tools import tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver

from benchmarks import refund


@asynccontextmanager
async def opened(url, http, stream):
    settings = {"model": "scripted", "base_url": url, "api_key": "none", "http_async_client": http}
    whole = ChatOpenAI(**settings, disable_streaming=True)
    specialist = create_agent(whole, [refund.lookup_order], system_prompt=refund.SPECIALIST)

    @tool(description=refund.DELEGATE)
    async def request_refund(request: str) -> str:
        return await ask(specialist, request)

    with TemporaryDirectory() as folder:
        async with AsyncSqliteSaver.from_conn_string(f"{folder}/checkpoints.db") as saver:
            front = create_agent(
                ChatOpenAI(**settings),
                [request_refund],
                system_prompt=refund.FRONT,
                checkpointer=saver,
            )
            yield lambda message: (listen if stream else ask)(
                front, message, {"configurable": {"thread_id": str(uuid4())}}
            )


async def ask(agent, message, config=None):
    return (await agent.ainvoke({"messages": [message]}, config))["messages"][-1].content


async def listen(agent, message, config):
    pieces = agent.astream({"messages": [message]}, config, stream_mode="messages")
    return "".join([piece.content async for piece, _ in pieces if piece.type == "AIMessageChunk"])
