"""keys."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from depute.cli.common import (
    AsJson,
    Folder,
    given_before_command,
    json_object,
    print_json,
    tell,
    with_workspace,
)
from depute.cli.tables import print_table, when

if TYPE_CHECKING:
    from depute.app.keys import IssuedKey
    from depute.store.keys import Key

app = typer.Typer(rich_markup_mode=None)

Which = Annotated[str, typer.Argument(metavar="KEY", help="Its name or its id.")]


@app.callback(invoke_without_command=True)
def keys(context: typer.Context, workspace: Folder = None, as_json: AsJson = False) -> None:
    """List, create, rotate or revoke keys."""
    if workspace:
        given_before_command["workspace"] = workspace
    if context.invoked_subcommand is None:
        list_keys(workspace, as_json)
    elif as_json:
        context.default_map = {context.invoked_subcommand: {"as_json": True}}


@app.command("list")
def list_keys(workspace: Folder = None, as_json: AsJson = False) -> None:
    """List the keys, without their secrets."""
    from depute.core.records import Page

    found = with_workspace(workspace, lambda opened: opened.keys.all())
    if as_json:
        return print_json(Page(found))
    rows = [(key.id, key.name, key.role, when(key.created_at), _limits(key)) for key in found]
    empty = 'No keys yet, besides the server\'s own. Make one with "depute keys create".'
    return print_table(("Key", "Name", "Role", "Created", "Limits"), rows, empty)


def _limits(key: "Key") -> str:
    from depute.core.values import to_json

    if key.revoked_at:
        return f"revoked {when(key.revoked_at)}"
    ctx = [] if key.ctx is None else [f"ctx {to_json(key.ctx)}"]
    return ", ".join([*key.workflows, *key.teams, *ctx])


@app.command()
def create(
    role: Annotated[
        Literal["admin", "builder", "operator", "caller"], typer.Option(help="What it may do.")
    ] = "caller",
    name: Annotated[str | None, typer.Option(help="Who or what holds it.")] = None,
    workflow: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="Hold a caller to this. Repeat for more.")
    ] = None,
    ctx: Annotated[str | None, typer.Option(metavar="JSON", help="Fix a caller's ctx.")] = None,
    team: Annotated[
        list[str] | None, typer.Option(help="Hold an operator to this. Repeat for more.")
    ] = None,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """Make a key, and print it this once."""
    from depute.app.keys import KeyRequest
    from depute.app.requests import parse

    limits = {"workflows": workflow or [], "ctx": json_object(ctx, "--ctx"), "teams": team or []}
    wanted = parse(KeyRequest, {"role": role, "name": name, **limits})
    _show(with_workspace(workspace, lambda opened: opened.keys.create(wanted)), as_json)


@app.command()
def rotate(key: Which, workspace: Folder = None, as_json: AsJson = False) -> None:
    """Replace a key's secret. It keeps its conversations and runs."""
    _show(with_workspace(workspace, lambda opened: opened.keys.rotate(key)), as_json)


@app.command()
def revoke(key: Which, workspace: Folder = None, as_json: AsJson = False) -> None:
    """End a key, with its browser tokens and open streams."""
    revoked = with_workspace(workspace, lambda opened: opened.keys.revoke(key))
    return print_json(revoked) if as_json else tell(f'The key "{revoked.name}" is revoked.')


def _show(issued: "IssuedKey", as_json: bool) -> None:
    if as_json:
        return print_json(issued)
    tell(f'This is the {issued.info.role} key "{issued.info.name}". It is not shown again.')
    return print(issued.key)
