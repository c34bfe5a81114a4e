"""serve and demo."""

import os
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from depute.cli.common import Folder, enter, folder_of, log_failed_runs, run_async, tell
from depute.cli.running import report, run_with_tree

if TYPE_CHECKING:
    from depute.app.workspace import Workspace

Host = Annotated[str, typer.Option(help="The address to listen on.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]

DEFAULT_PORT = 8700
DEMO_FOLDER = "acme-support"
DEMO_MESSAGE = "My parcel for order A7821 is lost. I would like a refund."
DEMO_CTX = {"customer": {"id": "c1"}}


def serve(
    host: Host = "127.0.0.1",
    port: Port = DEFAULT_PORT,
    new_key: Annotated[bool, typer.Option("--new-key", help="Replace a lost admin key.")] = False,
    workspace: Folder = None,
) -> None:
    """Serve the studio and the API."""
    run_async(_serve(folder_of(workspace), host, port, new_key))


def demo(host: Host = "127.0.0.1", port: Port = DEFAULT_PORT, workspace: Folder = None) -> None:
    """Run a refund through the Acme Support example, then serve it."""
    from depute.app import scaffold

    folder = folder_of(workspace, DEMO_FOLDER)
    marker = folder / ".demo"  # only a folder that the demo made has its shop reset
    if not marker.exists():
        scaffold.create(folder, "acme")
        marker.write_text('"depute demo" rebuilds shop.db in this folder each time it starts.\n')
    scaffold.use_hosted_model(folder, os.environ)
    run_async(_serve(folder, host, port, True, is_demo=True))


async def _show_refund(workspace: "Workspace") -> None:
    from depute.app import scaffold
    from depute.app.requests import RunRequest

    scaffold.build_database(workspace.folder / "shop.sql")
    await workspace.publish()
    tell(f"Workspace: {workspace.folder}")
    tell(f"Model: {await workspace.prepare_model('default')}")
    tell(f"\nCustomer: {DEMO_MESSAGE}\n")
    request = RunRequest(message=DEMO_MESSAGE, ctx=DEMO_CTX)
    report(await run_with_tree(workspace, "support", request))
    tell("")


async def _serve(
    folder: Path,
    host: str,
    port: int,
    new_key: bool,
    is_demo: bool = False,
) -> None:
    from depute.app.workspace import Workspace
    from depute.server import serve as server
    from depute.server import shop

    workspace = Workspace(enter(folder), resume=True)
    with server.listen(workspace, host, port) as listener:
        async with workspace, AsyncExitStack() as stack:
            if is_demo:
                from depute.cli.mailbox import mailbox

                await stack.enter_async_context(mailbox(workspace.settings.current.config))
                await _show_refund(workspace)
            key = await workspace.access.ensure_admin(renew=new_key)
            address = server.address_of(listener)
            print(f"Depute is serving {workspace.folder} at {address}", flush=True)
            if key:
                print(f"Sign in (this key is shown once): {address}/#key={key}", flush=True)
            if is_demo:
                print(f"Chat as a customer in the shop: {address}/shop", flush=True)
            log_failed_runs()
            await server.serve(workspace, listener, *([shop] if is_demo else []))
