"""Reading the workspace's files."""

from pathlib import Path

from depute.core.errors import CheckFailed, Problem
from depute.core.yamlfile import MAX_FILE_BYTES


def read_text(folder: Path, name: str) -> str:
    try:
        with (folder / name).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except UnicodeDecodeError:
        fault = "The file is not UTF-8 text. Save it as UTF-8."
    except OSError as error:
        fault = f"The file cannot be read: {error.strerror}."
    else:
        if len(text) <= MAX_FILE_BYTES:
            return text
        fault = f"The file is over the limit of {MAX_FILE_BYTES:,} bytes."
    raise CheckFailed(f"{name} cannot be used:", [Problem(fault, name)])
