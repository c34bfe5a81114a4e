"""New workspaces: a starter, or the Acme Support example."""

import shutil
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from depute.core.config import CONFIG_FILE, CUSTOMARY_KEYS
from depute.core.errors import Conflict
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
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, folder / name)
    if not (ignore := folder / ".gitignore").exists():
        ignore.write_text(".env\n*.db\n__pycache__/\n")
    for script in (name for name in names if name.suffix == ".sql"):
        if not (folder / script).with_suffix(".db").exists():
            build_database(folder / script)


def build_database(script: Path) -> None:
    """Makes `shop.db` afresh from `shop.sql`."""
    script.with_suffix(".db").unlink(missing_ok=True)
    with closing(sqlite3.connect(script.with_suffix(".db"))) as database:
        database.executescript(script.read_text(encoding="utf-8"))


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
        path.write_text(rewrite(text, config | {"models": {"default": model}}), encoding="utf-8")
