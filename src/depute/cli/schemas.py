"""schema."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from depute.cli.common import AsJson, Folder, folder_of, print_json
from depute.core.errors import NotFound

FOLDER = ".schemas"
SETTINGS = ".vscode/settings.json"
FILES = {
    "depute": ["/depute.yaml"],
    "workflow": ["/workflows/*.yaml", "/workflows/*.yml"],
    "tests": ["/tests/*.yaml", "/tests/*.yml"],
}
MAPPING = {"yaml.schemas": {f"./{FOLDER}/{name}.json": globs for name, globs in FILES.items()}}

Kind = Annotated[
    Literal["depute", "workflow", "tests"] | None, typer.Argument(help="Print this one instead.")
]


def schema(kind: Kind = None, workspace: Folder = None, as_json: AsJson = False) -> None:
    """Write the files' JSON Schemas into the workspace, for editors."""
    if kind:
        return print(_text(_schemas()[kind]), end="")
    folder = folder_of(workspace)
    if not (folder / "depute.yaml").is_file():
        raise NotFound(f'{folder.absolute()} has no depute.yaml. Make one with "depute init".')
    written = set_up_editors(folder)
    if as_json:
        return print_json({"files": written})
    print(f"Wrote {', '.join(written)}.")
    if FOLDER not in (folder / SETTINGS).read_text(encoding="utf-8", errors="replace"):
        print(f"{SETTINGS} is left as it is. Add this to it:\n{_text(MAPPING)}", end="")
    return None


def set_up_editors(folder: Path) -> list[str]:
    """Settings that exist are the user's, and may hold comments, so they are never rewritten."""
    from depute.app.files import write_whole

    files = {f"{FOLDER}/{name}.json": found for name, found in _schemas().items()}
    if not (folder / SETTINGS).exists():
        files[SETTINGS] = MAPPING
    for name, data in files.items():
        write_whole(folder / name, _text(data).encode())
    return list(files)


def _schemas() -> dict[str, Any]:
    from depute.app.kinds import config_schema, workflow_schema
    from depute.testing.cases import schema

    return {"depute": config_schema(), "workflow": workflow_schema(), "tests": schema()}


def _text(data: Any) -> str:
    return json.dumps(data, indent=2) + "\n"
