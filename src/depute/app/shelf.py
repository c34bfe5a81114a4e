"""One consistent look at the workspace's workflows: drafts, and published versions."""

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cached_property
from typing import Any
from weakref import WeakValueDictionary

from sqlalchemy import Connection

from depute.app.drafts import Drafts
from depute.core.checks import check_workflow
from depute.core.errors import CheckFailed, NotFound, Problem, errors_in, suggest
from depute.core.values import decode
from depute.core.workflow import Catalog, Workflow, read_workflow
from depute.engine.bundle import Bundle, Fixed, reference
from depute.engine.environment import Loaded
from depute.store import versions
from depute.store.versions import Version

# Stored versions stay parsed for as long as some bundle uses them.
_parsed: WeakValueDictionary[tuple[str, str], Workflow] = WeakValueDictionary()


class NotPublished(NotFound):
    code = "not_published"


class Shelf:
    """Reads lazily and may block, so it lives for one call in a reader thread."""

    def __init__(self, connection: Connection, drafts: Drafts, env: Callable[[], Loaded]) -> None:
        self.connection = connection
        self._drafts = drafts
        self._env = env
        self._read: dict[str, Workflow] = {}
        self._held: dict[tuple[str, str], Workflow] = {}

    @cached_property
    def files(self) -> dict[str, list[str]]:
        return self._drafts.files()

    @cached_property
    def generation(self) -> int:
        return versions.generation(self.connection)

    @cached_property
    def versions(self) -> dict[str, dict[int, Version]]:
        found: dict[str, dict[int, Version]] = {}
        for version in versions.read_all(self.connection):
            found.setdefault(version.workflow, {})[version.number] = version
        return found

    def version(self, id: str, number: int | None = None) -> Version | None:
        numbered = self.versions.get(id, {})
        return numbered.get(number or max(numbered, default=0))

    def draft(self, id: str) -> Workflow | None:
        if id in self.files and id not in self._read:
            self._read[id] = self._drafts.read(id, self.files[id])
        return self._read.get(id)

    def require_draft(self, id: str) -> Workflow:
        if draft := self.draft(id):
            return draft
        raise NotFound(f'There is no workflow "{id}". {suggest(id, self.files)}')

    def published(self, id: str, number: int | None = None) -> Workflow | None:
        version = self.version(id, number)
        return self.stored(id, version.hash) if version else None

    def stored(self, id: str, hash: str) -> Workflow:
        workflow = _parsed.get((id, hash))
        if workflow is None:
            text = versions.read_sources(self.connection, [hash])[hash]
            workflow = _parsed[id, hash] = read_workflow(id, text)
        return self._held.setdefault((id, hash), workflow)

    def catalog(self, drafts: Collection[str] | None = None) -> Catalog:
        """The named drafts over the published versions; by default, the drafts alone."""

        def find(id: str, pin: int | None) -> Workflow | None:
            is_draft = not pin and (drafts is None or id in drafts)
            return self.draft(id) if is_draft else self.published(id, pin)

        env = self._env()
        return Catalog(env.config, env.functions, self.files | dict.fromkeys(self.versions), find)

    def draft_bundle(self, id: str) -> Bundle:
        root, catalog = self.require_draft(id), self.catalog()
        members = {
            reference(w.id, pin): Fixed(
                w, pin, tuple(errors_in(w.problems if pin else check_workflow(w, catalog)))
            )
            for w, pin in _reached(root, catalog)
        }
        return _runnable(root, members)

    def live_bundle(self, id: str) -> Bundle:
        root = self.published(id)
        if root is None:
            self.require_draft(id)
            raise NotPublished(f'"{id}" is not published. Run "depute publish", or run the draft.')
        # A later release may refuse a field, and the version must not then run without it.
        members = {
            reference(w.id, pin): Fixed(w, pin or max(self.versions[w.id]), tuple(w.problems))
            for w, pin in _reached(root, self.catalog(drafts=()))
        }
        return _runnable(root, members)

    def stored_bundle(self, hash: str) -> Bundle:
        manifest: Mapping[str, dict[str, Any]] = decode(
            versions.read_sources(self.connection, [hash])[hash]
        )
        members = {}
        for name, kept in manifest.items():
            errors = tuple(Problem(**error) for error in kept["errors"])
            members[name] = Fixed(self.stored(kept["id"], kept["hash"]), kept["version"], errors)
        return Bundle(members)


def _runnable(root: Workflow, members: dict[str, Fixed]) -> Bundle:
    if errors := members[root.id].errors:
        raise CheckFailed(f'"{root.name}" cannot run until this is fixed:', errors)
    return Bundle(members)


def _reached(root: Workflow, catalog: Catalog) -> Iterator[tuple[Workflow, int | None]]:
    callees = [callee for workflow in catalog.reach(root) for callee in workflow.callees]
    for id, pin in dict.fromkeys([(root.id, None), *callees]):
        if found := catalog.find(id, pin):
            yield found, pin
