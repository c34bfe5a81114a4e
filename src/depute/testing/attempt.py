"""One try of one case: its turns, the answers of its people, and what went wrong."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass

from depute.core.errors import DeputeError, NotFound
from depute.core.records import Run, Step, origin_of, root_of
from depute.core.yamlfile import Path
from depute.store.runs import RunFilter
from depute.testing.cases import Answer, Case
from depute.testing.expectations import Happened, misses, setbacks, tasks_in
from depute.testing.recordings import Tape
from depute.testing.sandbox import Sandbox

CONVERSATION = "test"
MAX_RUNS = 10_000


@dataclass(frozen=True, slots=True)
class Miss:
    path: Path  # within the case
    message: str


class Attempt:
    def __init__(self, sandbox: Sandbox, workflow: str, case: Case, tape: Tape) -> None:
        self.sandbox = sandbox
        self.workflow = workflow
        self.case = case
        self.tape = tape
        self.answered: Counter[str] = Counter()

    async def run(self) -> list[Miss]:
        sandbox, case = self.sandbox, self.case
        sandbox.bench.reset(self.tape, case.mock, case.mock_when)
        try:
            async with asyncio.timeout(case.timeout):
                for self.tape.turn, message in enumerate([*case.earlier, case.message], 1):
                    happened = await self._take_turn(message)
        except (AssertionError, DeputeError, TimeoutError) as error:
            self.tape.whole = False
            if isinstance(error, TimeoutError):
                return [Miss(("timeout",), f"It was not over after {case.timeout:g} seconds.")]
            return [Miss((), str(error))]
        finally:
            with suppress(NotFound):  # which also cancels what still runs or waits
                await sandbox.conversations.erase(self.workflow, CONVERSATION)
            sandbox.bench.fault = None
        found = [Miss(("expect", field), text) for field, text in misses(case.expect, happened)]
        found += [
            Miss(("answers", name), f'"{name}" asked nobody, so its answer was not used.')
            for name in case.answers
            if not self.answered[name]
        ]
        return found and found + [Miss((), text) for text in setbacks(happened)]

    async def _take_turn(self, message: str) -> Happened:
        root = await self._say(message)
        while True:
            await self.sandbox.wait(root)
            runs = await self._family(root)
            waits = ((name, step) for name, step in tasks_in(runs) if "ok" not in step)
            answerable = next((wait for wait in waits if wait[0] in self.case.answers), None)
            if answerable is None:
                return Happened(runs, [c for c in self.sandbox.calls if origin_of(c.run) == root])
            await self._answer(*answerable)

    async def _say(self, message: str) -> str:
        case = self.case
        run = await self.sandbox.run(
            self.workflow, message, input=case.input, ctx=case.ctx, conversation=CONVERSATION
        )
        return origin_of(run.id)

    async def _family(self, root: str) -> list[Run]:
        listed = await self.sandbox.runs.search(RunFilter(), limit=MAX_RUNS)
        trees = sorted({root_of(run.id) for run in listed.items if origin_of(run.id) == root})
        return [run for tree in trees for run in await self.sandbox.runs.tree(tree)]

    async def _answer(self, name: str, task: Step) -> None:
        answers = self.case.answers[name]
        answer: Answer = answers[min(self.answered[name], len(answers) - 1)]
        self.answered[name] += 1
        if task["name"] == "ask":
            await self._say(answer.reply)
        else:
            await self.sandbox.answer(task["task"], answer.decision, answer.reply, answer.values)
