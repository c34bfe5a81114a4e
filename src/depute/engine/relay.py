"""Live news of trees between processes. Any of it may be lost, since the journal has it all."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from depute.core.errors import Unavailable
from depute.core.values import decode, to_json
from depute.engine.tree import Tree

if TYPE_CHECKING:
    from depute.store.postgres import Postgres

SEND_SECONDS = 0.03
PIECE_CHARACTERS = 1_000  # each takes up to 6 bytes, and a notification holds 7,999
SILENCE_SECONDS = 1.0  # after which a watcher looks at the store anyway


@dataclass(eq=False, slots=True)
class Watch:
    """One watcher of a tree that is not in this process."""

    texts: dict[int, list[str]] = field(default_factory=dict)  # as a recorder has them
    stored: bool = False  # there is more in the store
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    _lengths: dict[int, int] = field(default_factory=dict)

    def add_text(self, seq: int, offset: int, text: str) -> None:
        have = self._lengths.get(seq, 0)
        if offset <= have < offset + len(text):  # after a gap, the rest comes with the step's end
            self.texts.setdefault(seq, []).append(text[have - offset :])
            self._lengths[seq] = offset + len(text)

    async def wait(self) -> None:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                await self.changed.wait()
        except TimeoutError:
            self.stored = True
        self.changed.clear()


class Relay:
    def __init__(self, database: "Postgres", trees: dict[str, Tree]) -> None:
        self.database = database
        self.trees = trees
        self._watches: dict[str, set[Watch]] = {}
        self._sent: dict[Tree, dict[int, int]] = {}  # characters, by the seq that began the reply
        self._senders: set[asyncio.Task[None]] = set()

    @contextmanager
    def watch(self, root: str) -> Iterator[Watch]:
        watches, watch = self._watches.setdefault(root, set()), Watch()
        watches.add(watch)
        try:
            yield watch
        finally:
            watches.remove(watch)
            if not watches:
                del self._watches[root]

    async def ask_for_text(self, root: str) -> None:
        await self.database.notify([f"{root} ?"])

    def hear(self, message: str) -> None:
        """`ROOT` has a new chunk, `ROOT ?` asks for its text, and `ROOT […]` has some."""
        root, _, rest = message.partition(" ")
        if rest == "?":
            if tree := self.trees.get(root):
                self.share(tree)
            return
        for watch in self._watches.get(root, ()):
            if rest:
                watch.add_text(*decode(rest))
            else:
                watch.stored = True
            watch.changed.set()

    def share(self, tree: Tree) -> None:
        """Send the replies that the tree is writing, from their beginnings."""
        tree.streams = True
        if tree not in self._sent:
            sender = asyncio.create_task(self._send(tree))
            self._senders.add(sender)
            sender.add_done_callback(self._senders.discard)
        self._sent[tree] = {}
        tree.recorder.notify()

    async def _send(self, tree: Tree) -> None:
        changed = asyncio.Event()
        tree.recorder.watchers.append(changed)
        while not tree.done.is_set():
            changed.clear()
            if messages := list(_unsent(tree, self._sent[tree])):
                with suppress(Unavailable):
                    await self.database.notify(messages)
            await asyncio.sleep(SEND_SECONDS)
            await changed.wait()
        del self._sent[tree]

    def close(self) -> None:
        for sender in self._senders:
            sender.cancel()


def _unsent(tree: Tree, sent: dict[int, int]) -> Iterator[str]:
    for seq, pieces in tree.recorder.texts.items():
        text = "".join(pieces)
        for offset in range(sent.get(seq, 0), len(text), PIECE_CHARACTERS):
            yield f"{tree.id} {to_json([seq, offset, text[offset : offset + PIECE_CHARACTERS]])}"
        sent[seq] = len(text)
