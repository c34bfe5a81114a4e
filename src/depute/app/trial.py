"""What the test chat needs to know about a draft in order to run it."""

import re
from dataclasses import dataclass
from pathlib import Path

from depute.app.files import read_text
from depute.app.shelf import Shelf
from depute.core.errors import CheckFailed
from depute.core.folders import yaml_files
from depute.core.values import Json, leaves
from depute.core.yamlfile import read_yaml

MAX_EXAMPLES = 3

_CTX_PATH = re.compile(r"(?<![\w.])ctx((?:\.\w+\b(?!\())+)")


@dataclass(frozen=True, slots=True)
class Example:
    message: str
    ctx: Json | None


@dataclass(frozen=True, slots=True)
class Trial:
    inputs: dict[str, Json]  # as they are declared
    ctx: list[str]  # dotted paths that it, or a workflow below it, reads
    targets: dict[str, str]  # the workflow that each calling node runs
    examples: list[Example]


def trial(shelf: Shelf, folder: Path, id: str) -> Trial:
    draft = shelf.require_draft(id)
    inputs = {k: field.model_dump(exclude_unset=True) for k, field in draft.header.inputs.items()}
    texts = leaves([workflow.header.nodes for workflow in shelf.catalog().reach(draft)])
    templates = (text for text in texts if isinstance(text, str) and "{" in text)
    paths = {found[1:] for text in templates for found in _CTX_PATH.findall(text)}
    targets = {node.id: callee[0] for node in draft.nodes.values() if (callee := node.callee())}
    return Trial(inputs, sorted(paths), targets, _examples(folder, id)[:MAX_EXAMPLES])


def _examples(folder: Path, id: str) -> list[Example]:
    """Messages from the workflow's tests. A broken test file is for `depute test` to report."""
    found = []
    for path in yaml_files(folder / "tests"):
        try:
            text = read_text(path.parent, path.name)
        except CheckFailed:
            continue
        data = read_yaml(text, path.name).data if id in text else None
        cases = data.get("cases") if isinstance(data, dict) and data.get("workflow") == id else None
        for case in cases if isinstance(cases, list) else ():
            if isinstance(case, dict) and isinstance(case.get("message"), str):
                ctx = case.get("ctx")
                found.append(Example(case["message"], ctx if isinstance(ctx, dict) else None))
    return found
