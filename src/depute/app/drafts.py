"""The workflow files as they are at this moment."""

from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

import depute.nodes  # noqa: F401 - importing it registers the kinds
from depute.app.files import read_text
from depute.core.errors import CheckFailed, Problem
from depute.core.folders import yaml_files
from depute.core.workflow import WORKFLOW_ID, Workflow, read_workflow

FOLDER = "workflows"


class Drafts:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._parsed: dict[str, Workflow] = {}  # by file

    def files(self) -> dict[str, list[str]]:
        """Each id's files. More than one is a mistake, which `read` reports."""
        found: dict[str, list[str]] = {}
        for path in yaml_files(self.folder / FOLDER):
            id = normalize("NFC", path.stem)  # macOS may store an accent apart from its letter
            found.setdefault(id, []).append(f"{FOLDER}/{path.name}")
        return found

    def read(self, id: str, files: list[str]) -> Workflow:
        file = files[0]
        try:
            text = read_text(self.folder, file)
        except CheckFailed as fault:
            return replace(read_workflow(id, "", file), problems=fault.problems)
        workflow = self._parsed.get(file)
        if workflow is None or workflow.text != text:
            workflow = self._parsed[file] = read_workflow(id, text, file)
        if len(files) > 1:
            misnamed = f"{files[1]} has the same id. Rename or remove one of the two."
        elif not WORKFLOW_ID.fullmatch(id):
            misnamed = "Name the file with letters, digits, spaces, dots, _ and - only."
        else:
            return workflow
        return replace(workflow, problems=[Problem(misnamed, file), *workflow.problems])
