"""Knows when every branch of a tree is waiting for a person, so that it can leave memory."""

import asyncio
from collections.abc import Coroutine, Sequence
from typing import Any, TypeVar

from depute.core.records import Answer
from depute.engine.signals import Halted, Suspended

T = TypeVar("T")


class Waits:
    def __init__(self) -> None:
        self.answers: dict[str, Answer] = {}
        self.parked = False
        self._blocked: dict[str, tuple[str, asyncio.Future[Answer]]] = {}  # by task: run, waiter
        self._working = 1

    async def answer_to(self, task_id: str, run_id: str) -> Answer:
        if task_id in self.answers:
            return self.answers[task_id]
        waiter = asyncio.get_running_loop().create_future()
        self._blocked[task_id] = run_id, waiter
        self._pause()
        answer: Answer = await waiter
        return answer

    async def gather(self, branches: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        """Runs them side by side. Each runs to its own end, whatever happens to the others."""
        if len(branches) == 1:
            return [await branches[0]]
        left = len(branches)
        self._working += left - 1

        async def follow(branch: Coroutine[Any, Any, T]) -> T:
            nonlocal left
            try:
                return await branch
            finally:
                left -= 1
                if left:  # the last one to end carries on as the caller
                    self._pause()

        results = await asyncio.gather(*map(follow, branches), return_exceptions=True)
        if raised := [result for result in results if isinstance(result, BaseException)]:
            raise min(raised, key=lambda e: (isinstance(e, Halted), isinstance(e, Suspended)))
        return [result for result in results if not isinstance(result, BaseException)]

    def deliver(self, answers: dict[str, Answer]) -> None:
        self.answers |= answers
        for task_id in answers.keys() & self._blocked.keys():
            self._resume(task_id).set_result(answers[task_id])

    def interrupt(self, run_id: str | None, signal: type[Exception]) -> None:
        """Raise `signal` in the waits of one run, or of all."""
        for task_id, (waiting, waiter) in list(self._blocked.items()):
            if run_id in (None, waiting) and not waiter.cancelled():
                self._resume(task_id).set_exception(signal())

    def _resume(self, task_id: str) -> asyncio.Future[Answer]:
        self._working += 1
        return self._blocked.pop(task_id)[1]

    def _pause(self) -> None:
        self._working -= 1
        if self._working == 0:
            self.parked = True
            self.interrupt(None, Suspended)
