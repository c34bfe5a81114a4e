"""Runs the cases of tests/*.yaml."""

import os
import time
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from depute.core.chat import Model
from depute.core.errors import CheckFailed, NotFound, suggest
from depute.testing.attempt import Attempt, Miss
from depute.testing.cases import FOLDER, Case, Suite, read_suites
from depute.testing.checking import check_suites
from depute.testing.recordings import AGAIN, Recording, Tape
from depute.testing.sandbox import Sandbox
from depute.testing.scripted import ScriptedModel

Mode = Literal["live", "record", "replay"]


@dataclass(frozen=True, slots=True)
class Failure:
    line: int
    message: str
    times: int


@dataclass(frozen=True, slots=True)
class Result:
    file: str
    line: int
    name: str
    ok: bool
    passed: int
    tries: int
    pass_rate: float
    seconds: float
    failures: list[Failure]

    def explained(self) -> list[str]:
        """A line for each failure."""
        return [
            f"{self.file}:{failure.line}: {failure.message}"
            + (f" ({failure.times} of {self.tries} tries)" if self.tries > 1 else "")
            for failure in self.failures
        ]


async def run_tests(
    folder: str | os.PathLike[str] = ".",
    model: Model | None = None,
    *,
    files: Sequence[str] = (),
    matching: str = "",
    mode: Mode = "live",
    repeat: int = 1,
    pass_rate: float = 1,
) -> AsyncIterator[Result]:
    """Yields each case's result. A fault in a test file raises before any case is run."""
    async with Sandbox(folder, ScriptedModel() if mode == "replay" else model) as sandbox:
        suites = _chosen(read_suites(sandbox.folder), files)
        if problems := await sandbox.workflows.look(check_suites, suites):
            raise CheckFailed("The tests cannot run until this is fixed:", problems)
        if not any(_matches(case, matching) for suite in suites for case in suite.cases):
            raise NotFound(f'No case has "{matching}" in its name.')
        runner = _Runner(sandbox, mode, repeat, pass_rate)
        for suite in suites:
            for n, case in enumerate(suite.cases):
                if _matches(case, matching):
                    yield await runner.run(suite, n)


def _chosen(suites: list[Suite], files: Sequence[str]) -> list[Suite]:
    if not suites:
        raise NotFound(f"There are no tests. Write one as {FOLDER}/NAME.yaml.")
    stems = [Path(suite.file).stem for suite in suites]
    wanted = [Path(file).name.removesuffix(".yaml").removesuffix(".yml") for file in files]
    for stem in wanted:
        if stem not in stems:
            raise NotFound(f'There is no test file "{stem}". {suggest(stem, stems)}')
    return [suite for suite in suites if not wanted or Path(suite.file).stem in wanted]


def _matches(case: Case, text: str) -> bool:
    return text.casefold() in case.name.casefold()


class _Runner:
    def __init__(self, sandbox: Sandbox, mode: Mode, repeat: int, pass_rate: float) -> None:
        self.sandbox = sandbox
        self.mode = mode
        self.repeat = repeat
        self.pass_rate = pass_rate
        self.live = sandbox.bench.replies

    async def run(self, suite: Suite, n: int) -> Result:
        case, began = suite.cases[n], time.monotonic()
        tries = await self._tries(suite, case)
        scrub = self.sandbox.settings.current.scrubber.text
        counted = Counter(miss for found in tries for miss in dict.fromkeys(found))
        failures = [
            Failure(suite.line(n, *m.path), scrub(m.message), k) for m, k in counted.items()
        ]
        passed = tries.count([])
        rate, seconds = passed / len(tries), round(time.monotonic() - began, 3)
        ok = passed > 0 and rate >= self.pass_rate
        return Result(
            suite.file, suite.line(n), case.name, ok, passed, len(tries), rate, seconds, failures
        )

    async def _tries(self, suite: Suite, case: Case) -> list[list[Miss]]:
        recording = None if self.mode == "live" else Recording(self.sandbox.folder, suite.file)
        if recording and self.mode == "replay":
            if case.name not in recording.takes:
                return [[Miss((), f"{recording.file} has no recording of this case. {AGAIN}")]]
            tapes = [Tape(recording.takes[case.name], None) for _ in range(self.repeat)]
        else:
            tapes = [Tape({}, self.live) for _ in range(self.repeat)]
        tries = [await Attempt(self.sandbox, suite.workflow, case, tape).run() for tape in tapes]
        # One that failed is kept too, so that its expectations can be put right with no model.
        whole = [(found, tape) for found, tape in zip(tries, tapes, strict=True) if tape.whole]
        if recording and self.mode == "record" and whole:
            _, best = min(whole, key=lambda tried: len(tried[0]))
            recording.keep(case.name, best.take, [other.name for other in suite.cases])
        return tries
