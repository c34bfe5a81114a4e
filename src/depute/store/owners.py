"""On SQLite each process holds a lock file, so that a dead one is known for certain and at once."""

import secrets
from pathlib import Path
from typing import Protocol

from filelock import FileLock, Timeout


class Presence(Protocol):
    """This process as an owner of trees, and what it knows of the others."""

    id: str
    seen: bool  # the others can tell that it is alive

    def dead_among(self, owners: list[str]) -> list[str]: ...


class LockFile:
    seen = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.id = secrets.token_hex(8)
        self._lock = FileLock(folder / f"{self.id}.lock", thread_local=False)
        self._lock.acquire()

    def dead_among(self, owners: list[str]) -> list[str]:
        return [owner for owner in owners if not self._is_alive(owner)]

    def _is_alive(self, owner: str) -> bool:
        path = self.folder / f"{owner}.lock"
        if is_held(path):
            return True
        path.unlink(missing_ok=True)
        return False

    def leave(self) -> None:
        self._lock.release()
        Path(self._lock.lock_file).unlink(missing_ok=True)


def is_held(path: Path) -> bool:
    try:
        with FileLock(path, blocking=False):
            return False
    except Timeout:
        return True
