"""Prints the OpenAPI document, from which the studio's types are made."""

import asyncio
import json
import tempfile
from pathlib import Path

from depute.app.workspace import Workspace
from depute.core.config import CONFIG_FILE
from depute.server.app import create_app


async def _print_document(folder: Path) -> None:
    (folder / CONFIG_FILE).write_text("format: 1\n")
    async with Workspace(folder) as workspace:
        print(json.dumps(create_app(workspace).openapi()))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        asyncio.run(_print_document(Path(empty)))
