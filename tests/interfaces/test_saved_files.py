"""Every kind of file, as people save and type it."""

import re
import unicodedata

import pytest

import depute
from depute.app.settings import Settings
from depute.core.errors import CheckFailed
from depute.testing.cases import read_suites

CONFIG = """\
format: 1
models:
  default:
    provider: local
    name: ${MODEL_ID}
"""
WORKFLOW = """\
name: Café
nodes:
  start:
    type: trigger
    next: word
  word: {type: python, function: word, next: done}
  done:
    type: end
    reply: |-
      {{ steps.word }}
      déjà
"""
TESTS = """\
workflow: café
cases:
  - name: très bien
    message: >-
      Où
      est-il?
    expect: {status: completed}
"""
TOOLS = '''\
import depute

@depute.tool(read_only=True)
def word():
    return """thé
noir"""
'''
FILES = {
    ".env": "MODEL_ID=modèle\n",
    "depute.yaml": CONFIG,
    "tools.py": TOOLS,
    "workflows/café.yaml": WORKFLOW,
    "tests/café.yaml": TESTS,
}
FORMS = {
    "clean": str,
    "byte order mark": lambda text: f"\ufeff{text}",
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: "# à lire\n\n" + re.sub(r"(?m)(^MODEL_ID=.*|:)$", r"\1  # ça", text),
    "no last line break": str.rstrip,
}


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())
    return folder


@pytest.mark.parametrize(("form", "ending"), [*((f, ".yaml") for f in FORMS), ("clean", ".yml")])
async def test_each_form_reads_like_a_clean_file(tmp_path, form, ending):
    files = {n.replace("é.yaml", f"é{ending}"): FORMS[form](text) for n, text in FILES.items()}
    folder = save(tmp_path / unicodedata.normalize("NFD", "Mon café #1 (100%)?"), files)
    async with depute.Workspace(folder) as workspace:
        assert workspace.settings.current.config.models["default"].name == "modèle"
        await workspace.editing.import_file(FORMS[form](WORKFLOW), f"reçu{ending}")
        exported = await workspace.editing.export("café")
        await workspace.editing.import_file(FORMS[form](exported), "export.yaml")
        await workspace.publish()
        for id in ("café", "reçu", "café-2"):
            assert (await workspace.run(id)).reply == "thé\nnoir\ndéjà"
    [suite] = read_suites(folder)
    [case] = suite.cases
    assert (suite.problems, case.name, case.message) == ([], "très bien", "Où est-il?")


async def test_a_file_name_as_macos_stores_it_has_the_id_that_is_typed(tmp_path):
    save(tmp_path, {unicodedata.normalize("NFD", name): text for name, text in FILES.items()})
    async with depute.Workspace(tmp_path) as workspace:
        assert (await workspace.run("café", draft=True)).status == "completed"


@pytest.mark.parametrize(
    "line",
    [
        "MODEL_ID=a é",
        'MODEL_ID="a é"',
        "MODEL_ID='a é'",
        "export MODEL_ID='a é'",
        '  MODEL_ID = "a é"  # why',
        "MODEL_ID=a é # why",
    ],
)
def test_env_takes_quotes_and_export(tmp_path, line):
    assert Settings(save(tmp_path, {".env": line}), {}).variables()["MODEL_ID"] == "a é"


def test_an_open_quote_in_env_names_its_line(tmp_path):
    with pytest.raises(CheckFailed, match=r"\.env:3: .*close any quotes"):
        Settings(save(tmp_path, {".env": 'A=1\n\nMODEL_ID="a\n'}), {}).variables()


async def problems_of(folder, file, text):
    """What a person is told about this one file."""
    save(folder, FILES if file == "import" else FILES | {file: text})
    if file.startswith("tests/"):
        return read_suites(folder)[0].problems
    try:
        async with depute.Workspace(folder) as workspace:
            if file == "import":
                await workspace.editing.import_file(text, file)
            return await workspace.check()
    except CheckFailed as fault:
        return fault.problems


@pytest.mark.parametrize(
    "file", ["depute.yaml", "workflows/café.yaml", "tests/café.yaml", "import"]
)
@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("\tb: 2", "indented with a tab"),
        ("  a: 2", '"a" is already set on line 3'),
        ("  b: {{ ctx.id }}", "must be in quotes"),
        ("  b: {{ ctx.id }} and more", "must be in quotes"),
        ("  b: {% if ctx.id %}yes{% endif %}", "must be in quotes"),
        ("  b: Dear {{ ctx.id }}: welcome", "must be in quotes"),
        ("  b: {c: Dear {{ ctx.id }}}", "must be in quotes"),
    ],
)
async def test_a_slip_is_told_with_its_line_and_cause(tmp_path, file, typed, told):
    text = f"# Saved on Windows.\nlayout:\n  a: 1\n{typed}\n".replace("\n", "\r\n")
    problems = await problems_of(tmp_path, file, f"\ufeff{text}")
    assert [(p.file, p.line) for p in problems if told in p.message] == [(file, 4)], problems


@pytest.mark.parametrize("file", FILES)
async def test_a_file_that_is_not_utf8_is_named(tmp_path, file):
    (save(tmp_path, FILES) / file).write_text(FILES[file], encoding="utf-16")
    try:
        async with depute.Workspace(tmp_path) as workspace:
            problems = [*await workspace.check(), *read_suites(tmp_path)[0].problems]
    except CheckFailed as fault:
        problems = fault.problems
    assert [(p.file, "Save it as UTF-8" in p.message) for p in problems] == [(file, True)]
