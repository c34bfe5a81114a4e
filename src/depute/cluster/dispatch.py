"""Tells Temporal that a tree has work."""

import asyncio
import logging
from collections.abc import Mapping
from datetime import timedelta
from typing import Self

from depute.core.errors import Unavailable

try:
    from temporalio.client import Client
    from temporalio.envconfig import ClientConfig
    from temporalio.service import RPCError
except ImportError:
    raise Unavailable('"temporal" needs its client: pip install "depute[cluster]".') from None

CALL_TIMEOUT = timedelta(seconds=5)
PARTING_SECONDS = 3.0
FAILURES = (RPCError, RuntimeError)  # the second is how the client says that it cannot connect

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(self, address: str, queue: str, variables: Mapping[str, str]) -> None:
        self.address = address
        self.queue = queue
        # The namespace, TLS and an API key come from Temporal's own TEMPORAL_* variables.
        self._options = ClientConfig.load_client_connect_config(
            disable_file=True, override_env_vars=variables
        )
        self._options["target_host"] = address
        self._calls: set[asyncio.Task[None]] = set()

    async def __aenter__(self) -> Self:
        self.client = await self.connect(lazy=True)  # a server takes requests while it is down
        return self

    async def __aexit__(self, *error: object) -> None:
        if self._calls:
            await asyncio.wait(self._calls, timeout=PARTING_SECONDS)
        for call in self._calls:
            call.cancel()

    async def connect(self, lazy: bool = False) -> Client:
        return await Client.connect(**self._options, lazy=lazy)

    def summon(self, root: str) -> None:
        """Nobody waits for this: the tree is stored, and the sweep finds it if the call fails."""
        call = asyncio.create_task(self.wake(root))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)

    async def wake(self, root: str) -> None:
        try:
            await self.client.start_workflow(
                "depute.tree",
                root,
                id=f"{self.queue}/{root}",
                task_queue=self.queue,
                start_signal="wake",
                rpc_timeout=CALL_TIMEOUT,
            )
        except FAILURES as error:
            log.warning(
                "Run %s is kept until Temporal at %s answers: %s", root, self.address, error
            )
