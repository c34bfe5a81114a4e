"""Puts .env into `os.environ` while a workspace is open: tools.py and its libraries look there.

A process has one environment and may open several workspaces. A name that two of them give
different values is left out, so that a tool never acts with another workspace's key in its place.
"""

import logging
import os
import threading
from collections.abc import Mapping
from pathlib import Path

log = logging.getLogger(__name__)

_lock = threading.RLock()
_holders: dict[object, tuple[Path, Mapping[str, str]]] = {}  # the latest load last
_exported: dict[str, str] = {}


def process_environment() -> dict[str, str]:
    """`os.environ` without what any .env has added."""
    with _lock:
        return {name: value for name, value in os.environ.items() if _exported.get(name) != value}


def export(holder: object, folder: Path, values: Mapping[str, str]) -> None:
    """Replaces what `holder` exported before. With no values, it only takes that back."""
    with _lock:
        _holders.pop(holder, None)
        if values:
            _holders[holder] = folder, values
        own = process_environment()
        wanted = _agreed(own)
        for name in os.environ.keys() - own.keys() - wanted.keys():
            del os.environ[name]
        _exported.clear()
        _exported.update(wanted)
        os.environ.update(wanted)


def _agreed(own: Mapping[str, str]) -> dict[str, str]:
    given: dict[str, set[str]] = {}
    for values in dict(_holders.values()).values():
        for name in values.keys() - own.keys():
            given.setdefault(name, set()).add(values[name])
    if clashes := sorted(name for name, found in given.items() if len(found) > 1):
        log.warning("Open workspaces differ on %s, so os.environ lacks it.", ", ".join(clashes))
    return {name: found.pop() for name, found in given.items() if len(found) == 1}
