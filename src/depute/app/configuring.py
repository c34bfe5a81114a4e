"""Reads and changes the models and connections of depute.yaml, and never gives a secret back."""

import asyncio
import re
from dataclasses import dataclass, replace
from typing import Literal

from depute.app import credentials
from depute.app.env_file import ENV_FILE, with_variables
from depute.app.exports import process_environment
from depute.app.files import read_whole, replace_file, writing
from depute.app.library import Library
from depute.app.publishing import live_errors
from depute.app.shelf import Shelf
from depute.core.config import CONFIG_FILE, Config, read_config
from depute.core.errors import (
    CheckFailed,
    Conflict,
    DeputeError,
    NotFound,
    Problem,
    Unavailable,
)
from depute.core.values import Json, digest, to_json
from depute.core.variables import REFERENCE
from depute.core.yamledit import rewrite

Section = Literal["models", "connections"]

NAME = re.compile(r"\w[\w.-]{0,63}")
_BRING_NO_KEY = ("openai-compatible", "ollama", "local")  # others take one from the environment


@dataclass(frozen=True, slots=True)
class Setting:
    name: str
    fields: Json  # with each credential masked
    locked: bool  # it launches a command, so only the file can change it


@dataclass(frozen=True, slots=True)
class Configuration:
    revision: str
    models: list[Setting]
    connections: list[Setting]
    problems: list[Problem]


class Configuring:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.settings = library.settings
        self.path = self.settings.folder / CONFIG_FILE

    async def read(self) -> Configuration:
        try:
            found, _, data = await asyncio.to_thread(self._read)
        except CheckFailed as fault:
            return Configuration("", [], [], fault.problems)
        problems = self.settings.fault.problems if self.settings.fault else []
        models, connections = (_shown(data, section) for section in ("models", "connections"))
        return Configuration(digest(found.hex()), models, connections, problems)

    async def change(self, section: Section, name: str, given: Json | None, revision: str) -> None:
        """Set an entry, or with None remove it. A change that is refused writes nothing."""
        async with self.settings.loading:  # no load sees one file changed without the other
            found, text, data = await asyncio.to_thread(self._read)
            if digest(found.hex()) != revision:
                raise Conflict(f"{CONFIG_FILE} was changed meanwhile, so nothing was saved.")
            entries, secrets = _changed(data, section, name, given)
            text = await asyncio.to_thread(rewrite, text, data | {section: entries})
            try:
                config = read_config(text, self.settings.variables() | secrets)
            except CheckFailed as fault:
                raise CheckFailed("Nothing was saved:", fault.problems) from None
            if broken := await self.library.look(_newly_broken, config):
                raise CheckFailed("Nothing was saved, because published workflows need it:", broken)
            await asyncio.to_thread(self._write, found, text, secrets)

    def _read(self) -> tuple[bytes, str, Json]:
        try:
            found = self.path.read_bytes()
            whole = read_whole(CONFIG_FILE, found)
        except OSError as error:
            raise Unavailable(f"Depute cannot read {CONFIG_FILE}: {error.strerror}.") from None
        except CheckFailed as fault:
            # A parser's complaint may quote the line, and the line may hold a credential.
            message = 'This line cannot be read. "depute check" says why.'
            problems = [replace(problem, message=message) for problem in fault.problems]
            raise CheckFailed(f"{CONFIG_FILE} must be fixed first:", problems) from None
        return found, whole.text, whole.data

    def _write(self, found: bytes, text: str, secrets: dict[str, str]) -> None:
        if secrets:  # first, so that the file never names a variable that is not there
            path = (self.settings.folder / ENV_FILE).resolve()
            with writing(ENV_FILE):
                path.touch(0o600)
                path.chmod(0o600)
                old = path.read_bytes()
            replace_file(path, old, with_variables(old.decode("utf-8-sig"), secrets).encode())
        replace_file(self.path.resolve(), found, text.encode())


def _entries(data: Json, section: str) -> Json:
    entries = data.get(section)
    return dict(entries) if isinstance(entries, dict) else {}


def _shown(data: Json, section: str) -> list[Setting]:
    return [
        Setting(name, credentials.hidden(entry), "command" in entry)
        for name, entry in _entries(data, section).items()
        if isinstance(entry, dict)
    ]


def _changed(
    data: Json, section: Section, name: str, given: Json | None
) -> tuple[Json, dict[str, str]]:
    """The section as it will be, and the variables that it newly needs."""
    entries = _entries(data, section)
    if given is None:
        if entries.pop(name, None) is None:
            raise NotFound(f'There is no "{name}" under {section}.')
        return entries, {}
    if name not in entries and not NAME.fullmatch(name):
        raise DeputeError("Use up to 64 letters, digits, dots, _ and - for the name.")
    stored = entries[name] if isinstance(entries.get(name), dict) else {}
    _refuse_file_only(given, stored)
    _refuse_redirected_secrets(given, stored)

    secrets: dict[str, str] = {}
    # A variable of this entry's may take a new value, unless something else still refers to it.
    others = data | {section: entries | {name: given}}
    taken = {*process_environment(), *REFERENCE.findall(to_json(others))}

    def put_aside(word: str, secret: str) -> str:
        variable = re.sub(r"[^A-Z0-9]+", "_", f"{section[:-1]}_{name}_{word}".upper())
        while variable in taken or variable in secrets:
            variable += "_2"
        secrets[variable] = secret
        return f"${{{variable}}}"

    entries[name] = credentials.merged(given, stored, put_aside)
    return entries, secrets


def _refuse_file_only(given: Json, stored: Json) -> None:
    if {"command", "env"} & {*given, *stored}:
        raise DeputeError(f"A command to launch is set in {CONFIG_FILE} only. Edit that file.")
    options, shown = given.get("options"), credentials.hidden(stored).get("options")
    same = stored.get("provider") == "local" and options == shown
    if given.get("provider") == "local" and options and not same:
        raise DeputeError(f"A local model's options are set in {CONFIG_FILE} only. Edit that file.")


def _refuse_redirected_secrets(given: Json, stored: Json) -> None:
    """Pointing a stored secret at another server would be a way to read it."""
    if credentials.destination(given) == credentials.destination(credentials.hidden(stored)):
        return
    names = sorted(credentials.kept(given, stored))
    borrows_key = given.get("provider", "local") not in _BRING_NO_KEY and given.get("base_url")
    if borrows_key and not str(given.get("api_key") or "").strip():
        names.append("api_key")
    if names:
        raise DeputeError(
            f"A stored secret is not sent to a new address. Type {', '.join(names)} again."
        )


def _newly_broken(shelf: Shelf, config: Config) -> list[Problem]:
    before = shelf.catalog(drafts=())
    known = {(workflow, error.node, error.field) for workflow, error in live_errors(shelf, before)}
    after = live_errors(shelf, replace(before, config=config))
    return [error for workflow, error in after if (workflow, error.node, error.field) not in known]
