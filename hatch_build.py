"""Builds the studio into the package, for wheels and for editable installs."""

import hashlib
import shutil
import subprocess
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

SOURCES = ("index.html", "package-lock.json", "vite.config.ts", "src/**/*")


class StudioHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        web, stamp = Path(self.root, "web"), Path(self.root, "src/depute/studio/sources.sha256")
        digest = _digest(web)
        if stamp.exists() and stamp.read_text() == digest:
            return
        npm = shutil.which("npm")
        if npm is None:
            raise SystemExit(
                "Depute's studio is built with npm, which was not found. Install Node.js 20.19 or "
                "later and try again, or install Depute from a wheel, which has the studio in it."
            )
        subprocess.run([npm, "install", "--no-save", "--include=dev"], cwd=web, check=True)
        subprocess.run([npm, "run", "build"], cwd=web, check=True)
        stamp.write_text(digest)


def _digest(web: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted(path for pattern in SOURCES for path in web.glob(pattern)):
        if path.is_file() and not path.name.endswith(".d.ts"):
            digest.update(path.relative_to(web).as_posix().encode() + path.read_bytes())
    return digest.hexdigest()
