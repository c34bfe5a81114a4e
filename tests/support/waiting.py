import asyncio
import inspect


async def until(probe, seconds=20):
    """The first true result of `probe`, which may be async."""
    async with asyncio.timeout(seconds):
        while True:
            found = probe()
            if found := await found if inspect.isawaitable(found) else found:
                return found
            await asyncio.sleep(0.01)
