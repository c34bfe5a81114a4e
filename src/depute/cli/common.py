"""What commands share: their options, their output, and running with a workspace open."""

import logging
import os
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager, AsyncExitStack, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

import typer

from depute.core.errors import DeputeError
from depute.core.logs import Seldom

if TYPE_CHECKING:
    from depute.app.workspace import Workspace

T = TypeVar("T")

WORKSPACE_HELP = "The workspace. The default is the current folder."
Folder = Annotated[
    Path | None, typer.Option("--workspace", "-w", metavar="DIR", help=WORKSPACE_HELP)
]
AsJson = Annotated[bool, typer.Option("--json", help="Print data alone on standard output.")]

given_before_command: dict[str, Path] = {}


def folder_of(given: Path | None, default: str = ".") -> Path:
    return given or given_before_command.get("workspace") or Path(default)


def enter(folder: Path) -> Path:
    """A tool's own files must be the same ones, wherever the command that runs it was typed."""
    folder = folder.absolute()
    if folder.is_dir():
        os.chdir(folder)
    return folder


def log_failed_runs() -> None:
    logging.getLogger("depute.runs").setLevel(logging.INFO)


def run_async(main: Coroutine[Any, Any, T]) -> T:
    handler = logging.StreamHandler()
    handler.addFilter(Seldom())
    logging.basicConfig(format="%(levelname)s: %(message)s", handlers=[handler])
    if sys.platform == "win32":
        import asyncio as loop
    else:
        import uvloop as loop
    return loop.run(main)


def with_workspace(
    folder: Path | None, use: Callable[["Workspace"], Awaitable[T]], *, read_only: bool = False
) -> T:
    """A command ends soon, so it leaves other processes' runs alone."""
    from depute.app.workspace import Workspace

    async def main() -> T:
        async with AsyncExitStack() as stack:
            with prints_aside():
                workspace = Workspace(enter(folder_of(folder)), resume=False, temporary=read_only)
                await stack.enter_async_context(workspace)
            return await use(workspace)

    return run_async(main())


def prints_aside() -> AbstractContextManager[object]:
    """What tools.py prints must not get into a reply or into JSON."""
    return redirect_stdout(sys.stderr)


def print_json(value: Any) -> None:
    from depute.core.values import to_json

    print(to_json(value))


def tell(text: str) -> None:
    """For people, on standard error."""
    print(printable(text), file=sys.stderr)


def printable(text: str) -> str:
    """Text from a model or a customer must not be able to drive the terminal."""
    return text.translate(_CONTROLS)


_CONTROLS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def json_object(text: str | None, option: str) -> dict[str, Any] | None:
    import json

    example = """'{"id": "c1"}'"""
    try:
        value = None if text is None else json.loads(text)
    except (ValueError, RecursionError) as error:
        raise DeputeError(f"{option} is not JSON: {error}. Write it as {example}.") from None
    if text is not None and not isinstance(value, dict):
        raise DeputeError(f"{option} must be a JSON object, such as {example}.")
    return value


def pairs(items: list[str] | None, option: str) -> dict[str, Any]:
    """`K=V` as text, which a declared type converts. A JSON list or object is read as one."""
    import json

    found = {}
    for item in items or ():
        name, equals, value = item.partition("=")
        if not (name and equals):
            raise DeputeError(f'{option} takes NAME=VALUE, and got "{item}".')
        try:
            found[name] = json.loads(value) if value.startswith(("{", "[")) else value
        except (ValueError, RecursionError):
            found[name] = value
    return found
