"""Writes workspaces for tests."""

import json
from pathlib import Path
from textwrap import dedent

ADDED: dict[str, str] = {}  # to every depute.yaml, by a fixture that chooses the database


def write_workspace(folder: Path, config="", tools="", **workflows) -> Path:
    """Each keyword is a workflow's id, and its YAML text or its data."""
    (folder / "workflows").mkdir(parents=True, exist_ok=True)
    if isinstance(config, str):
        added = "".join(f"\n{name}: {json.dumps(value)}" for name, value in ADDED.items())
        config = (_text(config) or "format: 1\n") + added
    (folder / "depute.yaml").write_text(
        config if isinstance(config, str) else _text(config | ADDED)
    )
    if tools:
        (folder / "tools.py").write_text(f"import depute\n{dedent(tools)}")
    for id, workflow in workflows.items():
        write_workflow(folder, id, workflow)
    return folder


def write_workflow(folder: Path, id: str, workflow) -> None:
    (folder / "workflows" / f"{id}.yaml").write_text(_text(workflow))


def _text(value) -> str:
    return dedent(value).lstrip("\n") if isinstance(value, str) else json.dumps(value, indent=1)


def flow(header=None, **nodes):
    """A workflow that starts at its first node."""
    start = {"type": "trigger", "next": next(iter(nodes))}
    return {"format": 1, **(header or {}), "nodes": {"start": start, **nodes}}


def agent(*tools, **fields):
    return {"type": "agent", "tools": list(tools), **fields}


def action(workflow, **fields):
    """Its tool has the target's name."""
    base = {"type": "action", "workflow": workflow, "name": workflow, "description": "Delegates."}
    return base | fields


def python(function, **fields):
    return {"type": "python", "function": function, **fields}


def end(reply, **fields):
    return {"type": "end", "reply": reply, **fields}


def model_at(url, **more):
    """A depute.yaml whose default model is a test server."""
    return {
        "models": {"default": {"provider": "openai-compatible", "base_url": url, "name": "m"}}
    } | more
