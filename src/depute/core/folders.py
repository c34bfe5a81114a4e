"""Which files of a workspace's folder count. The shell's completion imports it, so it is light."""

from pathlib import Path


def yaml_files(folder: Path) -> list[Path]:
    """Without hidden files and editors' lock files."""
    paths = sorted(folder.glob("[!.~]*"))
    return [path for path in paths if path.suffix.lower() in (".yaml", ".yml")]
