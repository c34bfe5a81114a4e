"""What the shell offers for an argument. It reads file names only, so that it is instant."""

from pathlib import Path

import typer

from depute.core.folders import yaml_files


def workflow_ids(ctx: typer.Context, incomplete: str) -> list[str]:
    return _stems(ctx, "workflows", incomplete)


def test_files(ctx: typer.Context, incomplete: str) -> list[str]:
    return _stems(ctx, "tests", incomplete)


def _stems(ctx: typer.Context, folder: str, start: str) -> list[str]:
    given = ctx.params.get("workspace") or ctx.find_root().params.get("workspace")
    paths = yaml_files(Path(given or ".").expanduser() / folder)
    return sorted(path.stem for path in paths if path.stem.startswith(start))
