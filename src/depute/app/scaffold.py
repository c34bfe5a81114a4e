"""New workspaces: a starter, or the Acme Support example."""

import sqlite3
from collections.abc import Mapping
from contextlib import ExitStack, closing
from pathlib import Path

from depute.app.files import appearing, write_whole
from depute.core.config import CONFIG_FILE, CUSTOMARY_KEYS
from depute.core.errors import Conflict, Unavailable
from depute.core.yamledit import rewrite
from depute.core.yamlfile import read_yaml

EXAMPLES = Path(__file__).parents[1] / "examples"
HOSTED_DEFAULTS = {
    "openai": "gpt-6-luna",
    "anthropic": "claude-haiku-5-5",
    "google": "gemini-3.8-flash",
}


def create(folder: Path, example: str) -> None:
    """Copies an example's files, and never over one that exists."""
    source = EXAMPLES / example
    files = [p for p in source.rglob("*") if p.is_file() and "__pycache__" not in p.parts]
    names = [path.relative_to(source) for path in files]
    if taken := [str(name) for name in names if (folder / name).exists()]:
        raise Conflict(f"{folder} already has {', '.join(taken)}. Choose another folder.")
    contents = {name: (source / name).read_bytes() for name in names}
    if not (folder / ".gitignore").exists():
        contents[Path(".gitignore")] = b".env\n*.db\n__pycache__/\n"
    with ExitStack() as undo:  # half a workspace would be in the way of the next try
        for name, content in contents.items():
            write_whole(folder / name, content)
            undo.callback((folder / name).unlink)
        _build_databases(folder, names)
        undo.pop_all()


def _build_databases(folder: Path, names: list[Path]) -> None:
    for script in (name for name in names if name.suffix == ".sql"):
        if not (folder / script).with_suffix(".db").exists():
            build_database(folder / script)


def build_database(script: Path) -> None:
    """Makes `shop.db` afresh from `shop.sql`."""
    with appearing(path := script.with_suffix(".db")) as fresh:
        try:
            with closing(sqlite3.connect(fresh)) as database:
                database.executescript(script.read_text(encoding="utf-8"))
        except sqlite3.Error as error:
            raise Unavailable(f"Depute cannot make {path}: {error}.") from None


def use_hosted_model(folder: Path, variables: Mapping[str, str]) -> None:
    """With a provider's key in `variables`, make that provider the example's default model."""
    provider = next((p for p in HOSTED_DEFAULTS if variables.get(CUSTOMARY_KEYS[p])), None)
    if provider is None:
        return

    text = (path := folder / CONFIG_FILE).read_text(encoding="utf-8-sig")
    config = read_yaml(text, CONFIG_FILE).data
    if config["models"]["default"]["provider"] == "local":
        key = f"${{{CUSTOMARY_KEYS[provider]}}}"
        model = {"provider": provider, "name": HOSTED_DEFAULTS[provider], "api_key": key}
        write_whole(path, rewrite(text, config | {"models": {"default": model}}).encode())
