"""Writes the workflow files: making, changing, importing and deleting them."""

import asyncio
import os
import re
from collections import deque
from pathlib import Path
from typing import Any, Literal

from depute.app import transfer, views
from depute.app.drafts import FOLDER
from depute.app.files import Whole, read_whole, replace_file, writing
from depute.app.library import Library
from depute.app.shelf import Shelf
from depute.app.views import Draft
from depute.core import yamlwrite
from depute.core.errors import CheckFailed, Conflict, Unavailable
from depute.core.merge import merge, same
from depute.core.shapes import FORMAT
from depute.core.values import Json, to_json
from depute.core.yamledit import rewrite
from depute.core.yamlfile import read_yaml
from depute.store import versions

REMEMBERED_TEXTS = 200
BOM = "\ufeff"
SHOWN_CHARACTERS = 80

Winner = Literal["mine", "file"] | None


class EditConflict(CheckFailed):
    code = "conflict"
    status = 409


class Editing:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.folder = library.drafts.folder
        self._writing = asyncio.Lock()
        # Going back to earlier data, as undo does, brings back its text with the comments in it.
        self._recent: deque[Whole] = deque(maxlen=REMEMBERED_TEXTS)

    async def create(self, name: str) -> Draft:
        """A workflow with only a trigger. Its id is made from its name."""
        wanted = re.sub(r"\W+", "-", name.lower()).strip("-")[:60] or "workflow"
        data = {"format": FORMAT, "name": name, "nodes": {"start": {"type": "trigger"}}}
        async with self._writing:
            id = transfer.free_id(wanted, await self.library.look(transfer.taken_ids))
            await asyncio.to_thread(self._add_files, {id: yamlwrite.dump(data)})
        return await self.library.look(views.draft, id)

    async def save(self, id: str, base: Json, data: Json, winner: Winner = None) -> Draft:
        """Make in the file the changes that lead from `base` to `data`.

        Changes made to the file meanwhile stay. One to the same value is a conflict, and then
        nothing is written unless `winner` says whose value stands.
        """
        async with self._writing:
            file = await self.library.look(lambda shelf: shelf.require_draft(id).document.file)
            await asyncio.to_thread(self._change, file, base, data, winner)
        return await self.library.look(views.draft, id)

    async def delete(self, id: str) -> None:
        async with self._writing:
            files = await self.library.look(_files_if_unused, id)
            if not all(os.access((self.folder / file).parent, os.W_OK) for file in files):
                raise Unavailable(f"Depute cannot write to {FOLDER}/, so nothing was deleted.")
            await self.library.database.write(versions.retire, id)
            for file in files:
                (self.folder / file).unlink(missing_ok=True)
        await self.library.refresh()

    async def export(self, id: str) -> str:
        return await self.library.look(transfer.export, id)

    async def import_file(self, text: str, file: str) -> transfer.Imported:
        """All of the file's workflows or none. Nothing is overwritten."""
        async with self._writing:
            taken = await self.library.look(transfer.taken_ids)
            ids, texts = await asyncio.to_thread(transfer.unpack, text, file, taken)
            await asyncio.to_thread(self._add_files, texts)
        return transfer.Imported(ids, await self.library.check(*texts))

    def _change(self, file: str, base: Json, data: Json, winner: Winner) -> None:
        path = (self.folder / file).resolve()
        try:
            found = path.read_bytes()
        except OSError as error:
            raise Unavailable(f"Depute cannot read {file}: {error.strerror}.") from None
        now = read_whole(file, found)
        clashes: list[tuple[str | int, ...]] = []
        first, second = (now.data, data) if winner == "file" else (data, now.data)
        merged = merge(base, first, second, clashes)
        if clashes and not winner:
            document = read_yaml(now.text, file)
            problems = [document.problem(at, _as_it_stands(now.data, at)) for at in clashes]
            raise EditConflict("These were also changed elsewhere, so nothing was saved:", problems)
        if not same(merged, now.data):
            text = self._text_of(now, merged)
            mark = BOM if found.startswith(BOM.encode()) else ""
            replace_file(path, found, (mark + text).encode())
            self._recent.append(Whole(file, text, merged))

    def _text_of(self, now: Whole, data: Json) -> str:
        ours = [written for written in self._recent if written.file == now.file]
        if not ours or ours[-1].text != now.text:  # someone else wrote it, so older texts are stale
            for written in ours:
                self._recent.remove(written)
            self._recent.append(now)
            ours = []
        earlier = (written.text for written in reversed(ours) if same(written.data, data))
        return next(earlier, None) or rewrite(now.text, data)

    def _add_files(self, texts: dict[str, str]) -> None:
        made: list[Path] = []
        try:
            with writing(f"{FOLDER}/"):
                (self.folder / FOLDER).mkdir(exist_ok=True)
                for id, text in texts.items():
                    with (path := self.folder / FOLDER / f"{id}.yaml").open("xb") as file:
                        made.append(path)
                        file.write(text.encode())
        except Unavailable:
            for path in made:
                path.unlink()
            raise


def _as_it_stands(value: Any, at: tuple[str | int, ...]) -> str:
    name = ".".join(map(str, at))
    for key in at:
        if key not in value:
            return f"{name} was removed"
        value = value[key]
    shown = to_json(value)
    return f"{name} is now {shown[:SHOWN_CHARACTERS]}{'…' * (len(shown) > SHOWN_CHARACTERS)}"


def _files_if_unused(shelf: Shelf, id: str) -> list[str]:
    if id not in shelf.versions:
        shelf.require_draft(id)
    others = [other for other in {*shelf.files, *shelf.versions} if other != id]
    drafts = shelf.catalog().reach(*filter(None, map(shelf.draft, others)))
    live = shelf.catalog(drafts=()).reach(*filter(None, map(shelf.published, others)))
    for which, workflows in (("", drafts), ("the published ", live)):
        names = {w.name for w in workflows if w.id != id and id in dict(w.callees)}
        if names:
            callers = ", ".join(f'{which}"{name}"' for name in sorted(names))
            fix = "Remove those calls and publish" if which else "Remove those calls"
            raise Conflict(f"This workflow is called by {callers}. {fix} first.")
    return shelf.files.get(id, [])
