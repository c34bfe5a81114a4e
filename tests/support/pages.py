"""Reads the examples out of a documentation page.

A fenced block whose first line is a comment with a file's name is that file of a workspace.
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]

_BLOCK = re.compile(r"^```\w+\n(?:#|--) (?P<name>[\w/.-]+\.\w+)\n.*?^```$", re.M | re.S)


def files_of(page: str) -> dict[str, str]:
    """The files that a page such as "docs/nodes.md" shows. Blocks with one name are joined."""
    files: dict[str, str] = {}
    for block in _BLOCK.finditer((ROOT / page).read_text(encoding="utf-8")):
        text = block[0].partition("\n")[2].removesuffix("```")
        files[block["name"]] = files.get(block["name"], "") + text
    return files


def write_page(page: str, folder: Path) -> None:
    for name, text in files_of(page).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
