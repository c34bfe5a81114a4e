"""The refund turn that every contender plays: four model calls, with one nested agent.

It uses the standard library alone, because the rivals import it from their own environment.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable

MODEL_CALLS = 4
FRONT = "You answer customers. Give refund requests to request_refund."
SPECIALIST = "You decide refunds. Look up the order, then say how much is refunded."
DELEGATE = "Have the refund specialist deal with a refund request."

Turn = Callable[[str], Awaitable[str]]


async def lookup_order(order_id: str) -> str:
    """Find an order by its id."""
    return f"{order_id} arrived, and its price was {price_of(order_id)}."


def price_of(order_id: str) -> str:
    """The model server cannot know it, so a reply that has it went through the tool."""
    return f"₹{int(order_id[1:]) * 13}"


async def play(turn: Turn, count: int, at_once: int) -> list[float]:
    """Each turn's seconds. Raises on a wrong reply."""
    orders = (f"A{10_000 + n}" for n in range(count))
    seconds = []

    async def customer(since: float) -> None:
        for order in orders:
            reply = await turn(f"Please refund my order {order}.")
            if price_of(order) not in reply:
                raise RuntimeError(f"{order} got the wrong reply: {reply!r}")
            seconds.append((now := time.perf_counter()) - since)
            since = now

    start = time.perf_counter()
    await asyncio.gather(*(customer(start) for _ in range(at_once)))
    return seconds
