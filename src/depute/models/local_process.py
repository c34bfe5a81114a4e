"""Starts the child process of a local model, and talks to it.

The model has a process of its own because `mistralrs` holds the interpreter lock for as long as it
loads, which in a thread would stop the event loop and Ctrl-C. A model that runs out of memory also
takes only that process with it.
"""

import asyncio
import atexit
import json
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from queue import SimpleQueue
from typing import Any

from depute.core.chat import ModelError, OnText

FAILURE_KEPT = 300.0  # seconds before a model that did not load is tried again
STOPPED = "Its process stopped. The usual cause is too little memory."

Event = dict[str, Any]


@dataclass(slots=True)
class Completion:
    text: str
    cut_off: bool = False
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(slots=True)
class _Job:
    """With no `request`, it only waits for the model to load."""

    request: dict[str, Any] | None
    loop: asyncio.AbstractEventLoop
    events: asyncio.Queue[Event] = field(default_factory=asyncio.Queue)
    abandoned: bool = False

    def tell(self, event: Event) -> None:
        with suppress(RuntimeError):  # its loop has closed
            self.loop.call_soon_threadsafe(self.events.put_nowait, event)


class ModelProcess:
    """Answers one request at a time. It belongs to no event loop, so it can outlive any."""

    def __init__(self, source: dict[str, Any]) -> None:
        self._source = source
        self._child: subprocess.Popen[bytes] | None = None
        self._failure: Event = {}
        self._retry_at = 0.0
        self._jobs: SimpleQueue[_Job] = SimpleQueue()
        threading.Thread(target=self._work, name="local-model", daemon=True).start()
        atexit.register(self._stop)

    async def run(self, request: dict[str, Any] | None, on_text: OnText | None) -> Completion:
        job = _Job(request, asyncio.get_running_loop())
        self._jobs.put(job)
        text = ""
        try:
            while "text" in (event := await job.events.get()):
                text += event["text"]
                if on_text:
                    on_text(event["text"])
        finally:
            job.abandoned = True
        if "error" in event:
            raise ModelError(event["error"])
        return Completion(text, **event["done"])

    def _work(self) -> None:
        while True:
            job = self._jobs.get()
            if not job.abandoned:
                job.tell(self._load() or self._answer(job))

    def _load(self) -> Event | None:
        """Makes sure that the model is ready, or returns why it is not."""
        if self._child and self._child.poll() is None:
            return None
        if time.monotonic() < self._retry_at:
            return self._failure
        event = self._exchange(self._start)
        if "error" not in event:
            return None
        self._stop()
        self._failure, self._retry_at = event, time.monotonic() + FAILURE_KEPT
        return event

    def _start(self) -> Event:
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", "depute.models.local_worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,  # Ctrl-C is for this process to act on
        )
        self._send(self._source)
        return self._receive()

    def _answer(self, job: _Job) -> Event:
        if job.request is None or job.abandoned:
            return {"done": {}}
        return self._exchange(lambda: self._relay(job))

    def _relay(self, job: _Job) -> Event:
        self._send(job.request)
        while "text" in (event := self._receive()) and not job.abandoned:
            job.tell(event)
        if "text" in event:
            self._send(None)
        while "text" in event:
            event = self._receive()
        return event

    def _exchange(self, talk: Callable[[], Event]) -> Event:
        try:
            return talk()
        except (OSError, ValueError):  # a closed pipe, or a line that never came
            self._stop()
            return {"error": STOPPED}

    def _send(self, value: Any) -> None:
        assert self._child and self._child.stdin
        self._child.stdin.write(json.dumps(value).encode() + b"\n")
        self._child.stdin.flush()

    def _receive(self) -> Event:
        assert self._child and self._child.stdout
        event: Event = json.loads(self._child.stdout.readline())
        return event

    def _stop(self) -> None:
        if self._child:
            self._child.kill()
            self._child.wait()


_processes: dict[str, ModelProcess] = {}


def process_for(source: dict[str, Any]) -> ModelProcess:
    """The same process for the same model and options, however often depute.yaml is read."""
    key = json.dumps(source, sort_keys=True)
    if key not in _processes:
        _processes[key] = ModelProcess(source)
    return _processes[key]
