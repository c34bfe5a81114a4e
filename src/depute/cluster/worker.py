"""A worker: it advances the trees that Temporal hands to it."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection
from temporalio import activity
from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    ScheduleSpec,
)
from temporalio.exceptions import ApplicationError
from temporalio.worker import PollerBehaviorSimpleMaximum, Worker

from depute.cluster.dispatch import FAILURES, Dispatcher
from depute.cluster.workflows import SWEEP_EVERY, SWEEP_TIMEOUT, SweepWorkflow, TreeWorkflow
from depute.core.errors import NotFound, Unavailable
from depute.core.records import follow_up_of
from depute.engine.engine import GRACE_SECONDS, Engine
from depute.engine.tree import Tree
from depute.store import conversations, runs, tasks

HEARTBEAT_SECONDS = 1.5
RECONNECT_SECONDS = 2.0
RESCHEDULE_SECONDS = 60.0
IN_LINE_SECONDS = 0.2
SWEPT_AT_ONCE = 500

log = logging.getLogger(__name__)


@asynccontextmanager
async def working(
    engine: Engine, dispatcher: Dispatcher, slots: int, tools_hash: Callable[[], str]
) -> AsyncIterator[None]:
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)  # it would repeat our log
    client = await _connect(dispatcher)
    activities = Activities(engine, dispatcher, tools_hash)
    async with Worker(
        client,
        task_queue=dispatcher.queue,
        workflows=[TreeWorkflow, SweepWorkflow],
        activities=[activities.advance, activities.sweep],
        max_concurrent_activities=slots,
        # Each open poll of a frozen worker swallows a task until that times out, so keep few.
        activity_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        workflow_task_poller_behavior=PollerBehaviorSimpleMaximum(2),
        # A cached workflow's next task goes to this worker first, and waits if it is dead.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
        max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT_SECONDS),
        graceful_shutdown_timeout=timedelta(seconds=GRACE_SECONDS),
    ):
        scheduling = asyncio.create_task(_keep_scheduled(dispatcher))
        try:
            yield
        finally:
            scheduling.cancel()


async def _keep_scheduled(dispatcher: Dispatcher) -> None:
    """With the sweep made again, even a Temporal that has lost all its state loses no run."""
    while True:
        await asyncio.sleep(RESCHEDULE_SECONDS)
        await _connect(dispatcher)


async def _connect(dispatcher: Dispatcher) -> Client:
    """Waits for Temporal, and sees to it that the sweep is scheduled."""
    queue, id = dispatcher.queue, f"{dispatcher.queue}/sweep"
    action = ScheduleActionStartWorkflow(
        SweepWorkflow.run, id=id, task_queue=queue, execution_timeout=SWEEP_TIMEOUT
    )
    schedule = Schedule(action, ScheduleSpec(intervals=[ScheduleIntervalSpec(SWEEP_EVERY)]))
    while True:
        try:
            client = await dispatcher.connect()
            with suppress(ScheduleAlreadyRunningError):
                await client.create_schedule(id, schedule)
            return client
        except FAILURES as error:
            log.warning("Waiting for Temporal at %s: %s", dispatcher.address, error)
            await asyncio.sleep(RECONNECT_SECONDS)


@dataclass(frozen=True, slots=True)
class _Standing:
    moving: bool = False
    owner: str | None = None
    in_line: bool = False  # behind an earlier turn of its conversation
    due_at: float | None = None
    follow_up: str | None = None


class Activities:
    def __init__(self, engine: Engine, dispatcher: Dispatcher, tools_hash: Callable[[], str]):
        self.engine = engine
        self.dispatcher = dispatcher
        self.tools_hash = tools_hash
        self._other_tools: set[str] = set()

    @activity.defn
    async def advance(self, root: str) -> float | None:
        """Until the tree ends or waits. Returns the seconds after which to look again, if any."""
        async with _attempt():
            return await self._advance(root)

    async def _advance(self, root: str) -> float | None:
        engine, database = self.engine, self.engine.database
        while True:
            if tree := engine.trees.get(root):
                self._compare_tools(tree)
                await tree.done.wait()
            if engine.stopping:
                await database.write(runs.release, engine.presence.id, [root])
                return 0
            now = await database.read(_standing, root)
            if now.follow_up:
                await self.dispatcher.wake(now.follow_up)
            if now.in_line:  # to wait here could fill every slot, and leave none for that turn
                return IN_LINE_SECONDS
            if now.moving:
                engine.setbacks.raise_if_stuck(root)
                # A missed heartbeat may be Temporal's own trouble, so a live owner keeps its tree.
                if now.owner or not await engine.adopt(root):
                    await engine.lookout.next_look()
            elif now.due_at is None:
                return None
            elif (left := now.due_at - time.time()) > 0:
                return left
            else:
                await database.write(tasks.expire)

    def _compare_tools(self, tree: Tree) -> None:
        theirs = tree.start.get("tools")
        if tree.resumed or theirs in (None, self.tools_hash(), *self._other_tools):
            return
        self._other_tools.add(str(theirs))
        log.warning("This worker's tools.py differs from that of the server that took %s.", tree.id)

    @activity.defn
    async def sweep(self) -> None:
        async with _attempt():
            woken = await self.engine.database.read(runs.woken)
            for root in sorted(row.id for row in woken if row.owner is None)[:SWEPT_AT_ONCE]:
                await self.dispatcher.wake(root)


@asynccontextmanager
async def _attempt() -> AsyncIterator[None]:
    async def beat() -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            activity.heartbeat()

    beating = asyncio.create_task(beat())
    try:
        yield
    except Exception as error:  # Temporal would keep its text
        log.error("%s", error, exc_info=None if isinstance(error, Unavailable) else error)
        raise ApplicationError("The worker's log says why.") from None
    finally:
        beating.cancel()


def _standing(connection: Connection, root: str) -> _Standing:
    try:
        row = runs.get(connection, root)
    except NotFound:  # it was erased
        return _Standing()
    if row.owner or row.wakes > 0:
        is_turn = row.turn and not row.cancelled and not row.owner
        earlier = is_turn and conversations.turn_before(connection, row.thread, root)
        return _Standing(True, row.owner, bool(earlier))
    if row.status == "waiting":
        return _Standing(due_at=tasks.next_due(connection, root))
    turn = follow_up_of(root)
    is_due = row.parent and turn in runs.moving_with(connection, root)
    return _Standing(follow_up=turn if is_due else None)
