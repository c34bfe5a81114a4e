"""Checks for the filters that read an attribute of each item, and pass over one that lacks it."""

from typing import Any

from depute.core.errors import StepError

BY_POSITION = {"selectattr", "rejectattr", "groupby"}
BY_NAME = {"sort", "unique", "sum", "join", "min", "max"}  # these take `attribute=`


def having(items: Any, filter: str, /, *given: Any, **named: Any) -> Any:
    """`items` as they are, if `filter` would find in each what these arguments ask for."""
    if filter not in BY_POSITION or not given:
        given = (named.get("attribute"),)
    attribute, test, *_ = *given, None
    if attribute is None or "default" in named or test in ("defined", "undefined"):
        return items
    for path in str(attribute).split(","):
        for item in items or ():
            _attribute(item, path.strip(), filter)
    return items


def _attribute(item: Any, path: str, filter: str) -> Any:
    for name in path.split("."):
        if isinstance(item, dict) and name in item:
            item = item[name]
        elif isinstance(item, list | tuple | str) and name.isdigit() and int(name) < len(item):
            item = item[int(name)]
        else:
            raise StepError(
                f'A template\'s "{filter}" needs "{path}", which an item has no value for. '
                f'To leave such items out, put selectattr("{path}", "defined") before it.'
            )
    return item
