"""A workflow's published versions: listing, comparing and restoring them."""

from dataclasses import dataclass
from difflib import SequenceMatcher
from pathlib import Path
from typing import Literal

from depute.app.drafts import FOLDER
from depute.app.files import replace_file, write_whole, writing
from depute.app.publishing import describe
from depute.app.shelf import Shelf
from depute.core.errors import Conflict, NotFound
from depute.core.values import digest
from depute.core.workflow import Workflow

CONTEXT_LINES = 3
REPLACED_FOLDER = ".depute/replaced"


class UnpublishedDraft(Conflict):
    code = "unpublished_draft"


@dataclass(frozen=True, slots=True)
class Published:
    number: int
    hash: str
    published_at: float


@dataclass(frozen=True, slots=True)
class History:
    items: list[Published]  # newest first
    draft: str | None  # the hash of the file, if there is one


@dataclass(frozen=True, slots=True)
class Line:
    change: Literal["same", "removed", "added"]
    before: int | None
    after: int | None
    text: str


@dataclass(frozen=True, slots=True)
class Comparison:
    hunks: list[list[Line]]


@dataclass(frozen=True, slots=True)
class Restored:
    kept: str | None  # where the unpublished draft that it replaced now is


def history(shelf: Shelf, id: str) -> History:
    describe(shelf, id)  # refuses an unknown id
    found = sorted(shelf.versions.get(id, {}).values(), key=lambda version: -version.number)
    draft = shelf.draft(id)
    items = [Published(v.number, v.hash, v.published_at) for v in found]
    return History(items, draft.hash if draft else None)


def compare(shelf: Shelf, id: str, before: int | None, after: int | None) -> Comparison:
    """Two versions line by line. None stands for the draft."""
    old, new = (_source(shelf, id, number).text.splitlines() for number in (before, after))
    hunks = []
    for group in SequenceMatcher(None, old, new).get_grouped_opcodes(CONTEXT_LINES):
        lines = []
        for tag, a, a_end, b, b_end in group:
            if tag == "equal":
                lines += [Line("same", n + 1, n - a + b + 1, old[n]) for n in range(a, a_end)]
            else:
                lines += [Line("removed", n + 1, None, old[n]) for n in range(a, a_end)]
                lines += [Line("added", None, n + 1, new[n]) for n in range(b, b_end)]
        hunks.append(lines)
    return Comparison(hunks)


def restore(shelf: Shelf, folder: Path, id: str, number: int, discard: str | None) -> Restored:
    """Make a version the draft. One that was never published must be named by its hash first."""
    text, file = _source(shelf, id, number).text, shelf.files.get(id, [f"{FOLDER}/{id}.yaml"])[0]
    path, kept = (folder / file).resolve(), None
    if not path.exists():
        write_whole(path, text.encode())
        return Restored(None)
    with writing(file):
        found = path.read_bytes()
    draft = shelf.draft(id)
    if draft and all(draft.hash != version.hash for version in shelf.versions[id].values()):
        if discard != draft.hash:
            raise UnpublishedDraft(
                f'The draft of "{draft.name}" has changes that were never published. '
                f'To replace it anyway, send its hash as "discard": {draft.hash}'
            )
        kept = f"{REPLACED_FOLDER}/{id}.{digest(found.hex(), 4)}.yaml"
        write_whole(folder / kept, found)
    replace_file(path, found, text.encode())
    return Restored(kept)


def _source(shelf: Shelf, id: str, number: int | None) -> Workflow:
    found = shelf.published(id, number) if number else shelf.require_draft(id)
    if found is None:
        raise NotFound(f'"{id}" has no version {number}.')
    return found
