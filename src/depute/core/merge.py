"""Joins two people's changes to one workflow, and says where they collide."""

from typing import Any

from depute.core.yamlfile import Path

_ABSENT: Any = object()


def same(a: Any, b: Any) -> bool:
    """Equality in JSON, where `true` is not 1."""
    if a != b:
        return False
    if isinstance(a, dict):
        return all(same(value, b[key]) for key, value in a.items())
    if isinstance(a, list):
        return all(map(same, a, b))
    return isinstance(a, bool) == isinstance(b, bool)


def merge(base: Any, mine: Any, theirs: Any, clashes: list[Path], path: Path = ()) -> Any:
    """Both sets of changes to `base`. Where they differ, mine is taken and the path is noted."""
    if same(base, mine):
        return theirs
    if same(base, theirs) or same(mine, theirs):
        return mine
    if path[:1] == ("layout",) and len(path) == 2:
        return mine  # a card's position is not worth a question
    is_node = path[:1] == ("nodes",) and len(path) == 2
    if base is _ABSENT and not is_node and isinstance(mine, dict | list):
        base = type(mine)()
    if all(isinstance(side, dict) for side in (base, mine, theirs)):
        merged = {}
        for key in mine | theirs:
            sides = [side.get(key, _ABSENT) for side in (base, mine, theirs)]
            merged[key] = merge(sides[0], sides[1], sides[2], clashes, (*path, key))
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    if all(map(_is_names, (base, mine, theirs))):
        added = [name for name in mine if name not in base and name not in theirs]
        return [name for name in theirs if name in mine or name not in base] + added
    clashes.append(path)
    return mine


def _is_names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(name, str) for name in value)
