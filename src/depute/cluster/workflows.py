"""What Temporal runs. The database is the truth: only ids cross, and a signal is only a wake-up."""

from contextlib import suppress
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RetryPolicy

HEARTBEAT_TIMEOUT = timedelta(seconds=5)  # a false alarm costs little: a live owner keeps its tree
SWEEP_EVERY = timedelta(seconds=10)
SWEEP_TIMEOUT = timedelta(seconds=30)

_FOR_EVER = timedelta(days=365)  # a run's own limits are the engine's business
_RETRY = RetryPolicy(timedelta(seconds=0.5), maximum_interval=timedelta(seconds=5))


@workflow.defn(name="depute.tree", sandboxed=False)
class TreeWorkflow:
    """Lasts while a tree has work or a deadline. One that only waits holds nothing here."""

    def __init__(self) -> None:
        self.woken = False

    @workflow.signal
    def wake(self) -> None:
        self.woken = True

    @workflow.run
    async def run(self, root: str) -> None:
        while not workflow.info().is_continue_as_new_suggested():
            self.woken = False
            pause: float | None = await workflow.execute_activity(
                "advance",
                root,
                start_to_close_timeout=_FOR_EVER,
                heartbeat_timeout=HEARTBEAT_TIMEOUT,
                retry_policy=_RETRY,
            )
            if pause is None and not self.woken:
                return
            if pause:
                with suppress(TimeoutError):
                    await workflow.wait_condition(lambda: self.woken, timeout=pause)
        workflow.continue_as_new(root)


@workflow.defn(name="depute.sweep", sandboxed=False)
class SweepWorkflow:
    """Wakes each tree whose signal was lost."""

    @workflow.run
    async def run(self) -> None:
        await workflow.execute_activity(
            "sweep", start_to_close_timeout=SWEEP_TIMEOUT, heartbeat_timeout=HEARTBEAT_TIMEOUT
        )
