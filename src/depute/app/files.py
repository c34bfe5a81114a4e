"""Reading the workspace's files, and writing them whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from depute.core.errors import CheckFailed, Problem, Unavailable
from depute.core.shapes import format_problems
from depute.core.values import Json
from depute.core.yamlfile import MAX_FILE_BYTES, read_yaml

NOT_UTF8 = "The file is not UTF-8 text. Save it as UTF-8."


@dataclass(frozen=True)
class Whole:
    """A YAML file that read cleanly."""

    file: str
    text: str
    data: Json


def read_text(folder: Path, name: str) -> str:
    try:
        with (folder / name).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except UnicodeDecodeError:
        fault = NOT_UTF8
    except OSError as error:
        fault = f"The file cannot be read: {error.strerror}."
    else:
        if len(text) <= MAX_FILE_BYTES:
            return text
        fault = f"The file is over the limit of {MAX_FILE_BYTES:,} bytes."
    raise CheckFailed(f"{name} cannot be used:", [Problem(fault, name)])


@contextmanager
def writing(name: Path | str) -> Iterator[None]:
    """Explains a full disk or a read-only folder."""
    try:
        yield
    except OSError as error:
        raise Unavailable(f"Depute cannot write to {name}: {error.strerror}.") from None


@contextmanager
def appearing(path: Path) -> Iterator[Path]:
    """Yields a place to write a file, which takes the place of `path` once it is whole."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".depute-") as folder:
            yield (fresh := Path(folder, "unfinished"))
            with fresh.open("ab") as file:
                os.fsync(file.fileno())
            fresh.replace(path)


def write_whole(path: Path, content: bytes) -> None:
    with appearing(path) as fresh:
        fresh.write_bytes(content)


def read_whole(file: str, found: bytes) -> Whole:
    """With its line endings as they are. A file that does not read cleanly is never written."""
    try:
        text = found.decode("utf-8-sig")
    except UnicodeDecodeError:
        problems = [Problem(NOT_UTF8, file)]
    else:
        document = read_yaml(text, file)
        if not (problems := format_problems(document) or document.problems):
            return Whole(file, text, document.data)
    raise CheckFailed(f"{file} is left as it is until this is fixed:", problems)


def replace_file(path: Path, expected: bytes, content: bytes) -> None:
    with appearing(path) as fresh:
        fresh.write_bytes(content)
        shutil.copymode(path, fresh)
        if path.read_bytes() != expected:
            raise Unavailable(f"{path.name} changed while it was being saved. Save again.")
