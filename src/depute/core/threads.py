"""Blocking tools run here, so that they hold up neither the event loop nor the store.

The threads are daemons. A ThreadPoolExecutor's are joined at exit, so one call that never returned
would keep the process alive, long after its timeout and the grace period.
"""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from threading import Semaphore, Thread
from typing import Any, TypeVar

T = TypeVar("T")

_calls: SimpleQueue[tuple[Callable[[], Any], Future[Any]]] = SimpleQueue()
_idle = Semaphore(0)
_unstarted = Semaphore(256)


async def in_thread(work: Callable[[], T]) -> T:
    result: Future[T] = Future()
    _calls.put((work, result))
    if not _idle.acquire(blocking=False) and _unstarted.acquire(blocking=False):
        Thread(target=_serve, name="depute-tool", daemon=True).start()
    return await asyncio.wrap_future(result)


def _serve() -> None:
    while True:
        _run(*_calls.get())
        _idle.release()


def _run(work: Callable[[], T], result: Future[T]) -> None:
    if result.set_running_or_notify_cancel():
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)
