"""One run: it walks the flow, and is the context that each node acts through.

To resume is to walk again. A step that the journal holds returns at once.
"""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import astuple
from typing import TYPE_CHECKING, Any, TypeVar

from depute.core.chat import Message, ModelRequest
from depute.core.context import ChildCall, Environment, TaskRequest, Work
from depute.core.errors import DeputeError, StepError
from depute.core.node import FallibleNode, FlowNode
from depute.core.records import ENDED, Answer, Run, Step
from depute.core.values import Json, digest
from depute.engine import effects, endings, jobs, people
from depute.engine.bundle import Fixed, reference
from depute.engine.clock import Alarm
from depute.engine.model_calls import ask_model
from depute.engine.signals import CANCELLED, Halted, Stop, Suspended, TimeLimit, timeout_of
from depute.engine.start import run_started

if TYPE_CHECKING:
    from depute.engine.tree import Tree

T = TypeVar("T")
MAX_VISITS = 1_000


class Runner:
    def __init__(self, tree: "Tree", id: str, fixed: Fixed, history: Sequence[Message]) -> None:
        self.tree = tree
        self.record = tree.journal.runs[id]
        self.id = id
        self.workflow = fixed.workflow
        self.catalog = tree.catalog
        self.env: Environment = tree.env
        self.memo = tree.env.memo(tree.bundle, fixed.workflow)
        self.message, self.input, self.history = self.record.message, self.record.input, history
        self.notes: Sequence[str] = ()
        self.follow_up: str | None = None
        self.vars: Json = {}
        self.steps: Json = {}
        self.reply: str | None = None
        self.exit_reason: str | None = None
        self.speaker: str | None = None
        self.can_wait = True
        self.can_ask = tree.start["thread"] is not None
        self.depth, self.depth_limit = tree.start["depth"], tree.start.get("limit", 0)
        self.stopped: Stop | None = CANCELLED if id in tree.cancelled else None
        if halted := tree.journal.marks.get((id, "stop")):
            self.stopped = Stop(*halted)
        self._reads: set[asyncio.Timeout] = set()

    async def execute(self, body: Callable[[], Awaitable[None]], limit: TimeLimit | None) -> None:
        """Run `body` and record how the run ended, or that it waits."""
        self.tree.live[self.id] = self
        alarm = limit and Alarm(self, *limit)
        try:
            await body()
            reason = self.exit_reason or ("replied" if self.reply else "ended")
            self._finish(Stop("completed", reason))
        except StepError as error:
            self._finish(Stop("failed", error.reason, str(error)))
        except Halted:
            self._finish(CANCELLED)
        except Suspended:
            if self.tree.waits.parked:
                people.record_waiting(self)
            raise
        except Exception as error:
            if isinstance(error, DeputeError) or self.tree.recorder.has_failed():
                raise  # the store's trouble, which may pass; a bug would only come back on replay
            self._finish(Stop("failed", "error", endings.failure(self, error)["error"]))
        finally:
            del self.tree.live[self.id]
            if alarm:
                alarm.cancel()

    async def walk(self) -> None:
        current, visits = self.workflow.trigger, 0
        while current is not None:
            if (visits := visits + 1) > MAX_VISITS:
                message = f"The flow is still going after {MAX_VISITS:,} node visits, the limit."
                raise StepError(message, "max_visits")
            node = self.workflow.nodes[current]
            assert isinstance(node, FlowNode)
            try:
                current = await node.visit(self, f"{visits}:{current}")
            except StepError as error:
                if not isinstance(node, FallibleNode) or node.on_error is None:
                    raise StepError(f'At "{node.id}": {error}', error.reason) from None
                kept = self.steps.get(node.id, {}) if node.role == "tool" else {}
                self.steps[node.id] = {"error": str(error), "reason": error.reason} | kept
                current = node.on_error

    def _finish(self, ending: Stop) -> None:
        if self.tree.resumed:
            endings.end_leftovers(self.tree, self.record, self.stopped or CANCELLED)
        # A run that was told to stop never ends as a success.
        endings.end_run(self.tree, self.record, self.stopped or ending, self.reply, self.vars)

    async def call(self, key: str, child: ChildCall) -> Run:
        """Run another workflow, as a run of its own. A replay finds the same child."""
        tree, fixed = self.tree, self.target_of(child)
        id = f"{tree.id}-{digest(f'{self.id}/{key}', 6)}"
        if id not in tree.journal.runs:
            self.check()
            conversation, caller = self.record.conversation, (self.id, key)
            tree.recorder.add(
                run_started(id, fixed, child.message, child.input, conversation, caller)
            )
            await tree.recorder.flush()
        if tree.journal.runs[id].status not in ENDED:
            runner = Runner(tree, id, fixed, child.history)
            runner.depth, runner.depth_limit = self.depth_below(child)
            runner.can_wait = self.can_wait and child.can_wait
            runner.can_ask = self.can_ask and runner.can_wait
            runner.stopped = runner.stopped or self.stopped
            await runner.execute(runner.walk, timeout_of(child.timeout))
        return tree.journal.runs[id]

    def target_of(self, child: ChildCall) -> Fixed:
        name = child.workflow.name
        if child.workflow.id == self.workflow.id:
            raise StepError(f'"{name}" cannot call itself.')
        if self.depth < 1:
            raise StepError(f'Calling "{name}" would pass the max_depth of {self.depth_limit}.')
        fixed = self.tree.bundle.members[reference(child.workflow.id, child.version)]
        if fixed.errors:
            raise StepError(f'"{name}" cannot run until it is fixed: {fixed.errors[0]}')
        return fixed

    def depth_below(self, child: ChildCall) -> tuple[int, int]:
        """The levels left for a child, and the max_depth that they are counted from."""
        return min((self.depth - 1, self.depth_limit), (child.max_depth - 1, child.max_depth))

    async def step(self, key: str, head: Step, work: Work, *, reenter: bool = False) -> Step:
        step = self.recorded(key)
        if step is None:
            self.check()
            self.tree.recorder.add({"type": "step.started", "run": self.id, "step": key, **head})
            step = self.tree.journal.steps[self.id, key]
        elif "ok" in step and not reenter:
            return step
        outcome: Step = {"ok": True}
        try:
            await work(outcome)
        except Exception as error:
            if isinstance(error, Suspended) or self.tree.recorder.has_failed():
                raise
            outcome |= endings.failure(self, error)
        if "ok" in step:  # a replay goes past it even when halted, to close what was left open
            if step["ok"] and not outcome["ok"]:  # its state was not rebuilt, so none may use it
                self.stop(Stop("failed", "error", f"It cannot be resumed. {outcome['error']}"))
            return step
        endings.end_step(self.tree, self.id, step, outcome)
        if step.get("effect"):
            await self.tree.recorder.flush()
        if self.stopped and not step["ok"]:
            raise Halted
        return step

    async def read(self, attempt: Callable[[], Awaitable[T]], timeout: float | None) -> T:
        self.check()
        try:
            async with asyncio.timeout(timeout) as scope:
                self._reads.add(scope)
                try:
                    return await attempt()
                finally:
                    self._reads.discard(scope)
        except TimeoutError:
            self.check()
            raise StepError(f"There was no answer within {timeout} seconds.", "timeout") from None

    def check(self) -> None:
        """Called before anything new is begun."""
        if self.stopped:
            raise Halted
        if self.tree.leaving:
            raise Suspended

    def stop(self, why: Stop) -> None:
        """End this run and all below it. An effect in flight finishes first."""
        if self.stopped or self.tree.waits.parked:  # a parked tree finds the cause when it resumes
            return
        self.stopped = why
        self.tree.recorder.mark(self.id, "stop", astuple(why))
        self.interrupt_reads()
        self.tree.waits.interrupt(self.id, Halted)
        for runner in self.tree.live.values():
            if runner.record.parent == self.id:
                runner.stop(why)

    def interrupt_reads(self) -> None:
        for scope in self._reads:
            if not scope.expired():
                scope.reschedule(0)

    def names(self) -> Json:
        record = self.record
        return {
            "ctx": self.tree.start["ctx"],
            "input": self.input,
            "message": self.message,
            "vars": self.vars,
            "steps": self.steps,
            "chain": {},
            "run": {
                "id": self.id,
                "root": self.tree.id,
                "parent": record.parent,
                "conversation": record.conversation,
            },
        }

    def recorded(self, key: str) -> Step | None:
        return self.tree.journal.steps.get((self.id, key))

    def run_of(self, run_id: str) -> Run | None:
        return self.tree.journal.runs.get(run_id)

    def effects_below(self, run_id: str) -> str:
        return self.tree.journal.effects_below(run_id)

    async def ask_model(self, key: str, node: str, model: str, request: ModelRequest) -> Step:
        return await ask_model(self, key, node, model, request)

    async def act(
        self, key: str, attempt: Callable[[], Awaitable[Any]], timeout: float, repeatable: bool
    ) -> Any:
        return await effects.act(self, key, attempt, timeout, repeatable)

    async def wait(self, key: str, node: str, task: TaskRequest) -> Answer:
        return await people.wait(self, key, node, task)

    async def start_job(self, key: str, child: ChildCall) -> str:
        return await jobs.start_job(self, key, child)

    async def gather(self, branches: Sequence[Coroutine[Any, Any, T]]) -> list[T]:
        return await self.tree.waits.gather(branches)
