"""A root run and all below it, from its start or resume until it ends or waits."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from depute.core.records import ENDED, Answer
from depute.core.workflow import Catalog
from depute.engine import jobs, turns
from depute.engine.budget import Budget
from depute.engine.bundle import Bundle
from depute.engine.environment import Loaded
from depute.engine.recorder import Recorder
from depute.engine.runner import Runner
from depute.engine.signals import CANCELLED, Stop, Suspended, timeout_of
from depute.engine.start import Start, as_messages
from depute.engine.waits import Waits
from depute.store import conversations, outbox, runs

if TYPE_CHECKING:
    from depute.engine.engine import Engine

log = logging.getLogger("depute.runs")


@dataclass(slots=True)
class News:
    """What has happened to a tree from outside, and the count of wakes that it covers."""

    wakes: int = 0
    answers: dict[str, Answer] = field(default_factory=dict)
    cancelled: set[str] = field(default_factory=set)


class Tree:
    def __init__(self, engine: "Engine", recorder: Recorder, bundle: Bundle, env: Loaded) -> None:
        self.engine = engine
        self.recorder = recorder
        self.journal = recorder.journal
        self.id = recorder.root
        self.root = self.journal.runs[self.id]
        self.start: Start = self.journal.entries[0]["start"]
        self.bundle = bundle
        self.fixed = bundle.members[self.start["reference"]]
        self.env = env
        self.catalog = Catalog(env.config, env.functions, bundle.members, bundle.find)
        self.budget = Budget(env.config.limits, self.root.usage)
        self.waits = Waits()
        self.live: dict[str, Runner] = {}
        self.cancelled: set[str] = set()
        self.wakes = 0
        self.is_job = self.root.parent is not None
        self.resumed = False
        self.earlier_reply: str | None = None  # what the user was told when it last waited
        self.streams = False
        self.leaving = False  # the process is stopping
        self.closing = False  # its last entries are on their way to the disk
        self.failure: Exception | None = None
        self.done = asyncio.Event()
        self._replayed = len(self.journal.entries)

    def resume(self, news: News) -> None:
        # For a worker's first look at a request, the caller is still waiting.
        self.resumed = self._replayed > 1 or "tools" not in self.start
        self.deliver(news)
        steps = self.journal.steps.values()
        self.budget.calls = sum(step["kind"] == "model" and "ok" in step for step in steps)
        for entry in self.journal.entries:
            if (entry["type"], entry["run"]) == ("run.waiting", self.id):
                self.earlier_reply = entry["reply"]
        for run in self.journal.runs.values():
            if run.status not in ENDED and self._replayed > 1:
                self.recorder.add({"type": "run.resumed", "run": run.id})

    def deliver(self, news: News) -> None:
        if self.waits.parked or self.closing:
            return  # its wakes stay in the store, and bring it back
        self.wakes = news.wakes
        self.cancelled |= news.cancelled
        for run_id in news.cancelled & self.live.keys():
            self.live[run_id].stop(CANCELLED)
        self.waits.deliver(news.answers)

    def stop(self, why: Stop | None) -> None:
        if why and (root := self.live.get(self.id)):
            root.stop(why)

    def leave(self) -> None:
        """Start nothing new, so that another process can go on from here."""
        self.leaving = True
        self.waits.interrupt(None, Suspended)
        for runner in self.live.values():
            runner.interrupt_reads()

    async def advance(self) -> None:
        if self.resumed:
            await self.recorder.flush()
        runner = Runner(self, self.id, self.fixed, as_messages(self.start.get("history", ())))
        limits = filter(None, (self.budget.time_limit(), timeout_of(self.start.get("timeout"))))
        limit = min(limits, key=lambda limit: limit[0], default=None)
        with suppress(Suspended):
            await runner.execute(lambda: self._run_root(runner), limit)
        self.closing = True
        if self.root.status != "running":
            self._close(runner)
        await self.recorder.flush()
        if self.root.status == "failed":  # its caller may not be told why
            log.info("Run %s of %s failed: %.500r", self.id, self.root.workflow, self.root.error)

    async def _run_root(self, runner: Runner) -> None:
        if (thread := self.start["thread"]) and not self.is_job:
            await turns.begin_turn(runner, thread)
        await (jobs.follow_up(runner) if "follow_up" in self.start else runner.walk())

    def _close(self, runner: Runner) -> None:
        """What goes to the disk in one transaction with the root's last entry."""
        ended = self.root.status in ENDED
        if self.wakes:
            self.recorder.also(runs.wake, self.id, -self.wakes)
        if thread := self.start["thread"]:
            turns.end_turn(self, thread)
            if ended and self.is_job:
                jobs.queue_follow_up(self)
            elif "speaker" not in self.start:
                jobs.keep_state(runner)
        if ended and self.env.config.notify and (self.is_job or self.has_waited()):
            self.announce("run.finished", replace(self.root, steps=[]))

    def has_waited(self) -> bool:
        return any("task" in step for step in self.journal.steps.values())

    def answered_user(self) -> bool:
        """Whether the user has answered a question since this tree came into memory."""
        return any(
            entry["type"] == "step.finished"
            and (entry["kind"], entry.get("name"), entry["ok"]) == ("task", "ask", True)
            and entry["output"]["decision"] != "timeout"
            for entry in self.journal.entries[self._replayed :]
        )

    def say(self, text: str, *, late: bool) -> None:
        self.recorder.also(
            conversations.say, self.start["thread"], self.id, "assistant", text, late
        )
        if late:
            # Watchers wake when the highest id of any message rises, so this one must be it.
            self.recorder.writes_alone = True
            workflow = self.start.get("speaker", self.start)["reference"]
            about = {"workflow": workflow, "conversation": self.root.conversation, "run": self.id}
            self.announce("message.added", about | {"role": "assistant", "content": text})

    def announce(self, type: str, data: Any) -> None:
        if self.env.config.notify:
            self.recorder.also(outbox.add, self.id, type, data)
