"""Makes an effect at most once, unless its author or a person says that it may be made again."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from itertools import count
from typing import TYPE_CHECKING, Any

from depute.core.context import TaskRequest
from depute.core.errors import OutcomeUnknown, StepError
from depute.engine.signals import Halted

if TYPE_CHECKING:
    from depute.engine.runner import Runner

REPEATS = 3
PAUSE_SECONDS = 0.2

log = logging.getLogger(__name__)


async def act(
    run: "Runner", key: str, attempt: Callable[[], Awaitable[Any]], timeout: float, repeatable: bool
) -> Any:
    """Each try is marked on disk first. A mark with no result after it is an unknown outcome."""
    recorder, failures, unsure = run.tree.recorder, 0, False
    try:
        if backed_up := run.tree.start.get("backed_up"):
            why = "This run was restored from a backup, and may have made the call since then."
            done, reply = await _ask_what_happened(run, key, f"{key}/restored{backed_up}", why)
            if done:
                return reply
        for number in count(1):
            why = "Depute stopped while the call was under way."
            if (run.id, f"{key}/try{number}") not in recorder.journal.marks:
                run.check()
                recorder.mark(run.id, f"{key}/try{number}")
                await recorder.flush()
                if run.stopped:
                    raise Halted
                try:
                    return await _within(timeout, attempt)
                except OutcomeUnknown as error:
                    why, failures = run.env.scrubber.text(str(error)), failures + 1
                except StepError as error:
                    if not unsure:
                        raise
                    # This try's failure says nothing about what the earlier one did.
                    why, failures = run.env.scrubber.text(f"A repeat failed: {error}"), REPEATS
            unsure, task_key = True, f"{key}/uncertain{number}"
            if repeatable and failures < REPEATS and not run.recorded(task_key):
                await asyncio.sleep(PAUSE_SECONDS * failures)
                continue
            done, reply = await _ask_what_happened(run, key, task_key, why)
            if done:
                return reply
            unsure = False
    except Halted:
        if unsure:
            raise StepError("The run was stopped with this outcome unknown.", "uncertain") from None
        raise


async def _within(timeout: float, attempt: Callable[[], Awaitable[Any]]) -> Any:
    try:
        async with asyncio.timeout(timeout):
            return await attempt()
    except TimeoutError:
        raise OutcomeUnknown(f"There was no answer within {timeout:g} seconds.") from None
    except StepError:
        raise
    except Exception as error:  # a bug says nothing about how far the call got
        log.error("A tool raised", exc_info=error)
        raise OutcomeUnknown(f"Depute hit a bug of its own ({type(error).__name__}).") from None


async def _ask_what_happened(run: "Runner", key: str, task_key: str, why: str) -> tuple[bool, str]:
    """Whether a person found the effect done, and their reply. Otherwise it is to be retried."""
    step = run.tree.journal.steps[run.id, key]
    data = {"tool": step["name"], "payload": step["input"], "why": why}
    team = getattr(run.workflow.nodes[step["node"]], "team", None)
    task = TaskRequest("uncertain", f"Did {step['name']} happen?", data, team)
    answer = await run.wait(task_key, step["node"], task)
    if answer["decision"] == "fail":
        raise StepError(f"A person found that it was not done. {answer['reply']}".strip())
    return answer["decision"] == "done", answer["reply"] or "A person confirmed that it was done."
