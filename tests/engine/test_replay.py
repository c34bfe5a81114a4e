"""A replay follows its journal, even where a later release reads a template differently."""

from depute.core import templates
from depute.core.errors import StepError
from depute.testing import ScriptedModel, call
from tests.engine.desk import TOOLS, answer, caller, obey, paid, pay
from tests.support.files import agent, end, flow, python

DOOMED = "{{ message == 'doomed' }}"


def refuse_from_now(monkeypatch):
    compile = templates._compile

    def refusing(source):
        if DOOMED in source:
            raise StepError("This release refuses it.")
        return compile(source)

    monkeypatch.setattr(templates, "_compile", refusing)


async def test_a_finished_agent_keeps_its_outputs(build, monkeypatch):
    main = flow(
        a=agent(instructions=DOOMED, outputs={"fraud": {"type": "boolean"}}, next="h"),
        h={"type": "handoff", "next": "e"},
        e=end("{{ vars.fraud | default(false) }}"),
    )
    workspace = await build(ScriptedModel(call("set_outputs", fraud=True), "Noted."), main=main)
    await workspace.run("main")
    refuse_from_now(monkeypatch)
    assert (await answer(workspace, "done")).reply == "True"


async def test_an_approved_call_is_made_before_its_agent_fails(build, monkeypatch):
    paying = python("pay", approval=True, inputs={"order": {"variable": f"A{DOOMED}"}})
    main = flow(a=caller("pay", prompt=DOOMED), pay=paying)
    workspace = await build(ScriptedModel(obey), tools=TOOLS, main=main)
    await workspace.run("main")
    refuse_from_now(monkeypatch)
    run = await answer(workspace, "approve")
    assert (run.error, paid(workspace.folder)) == ('At "a": This release refuses it.', ["AFalse"])


async def test_an_effect_that_had_begun_is_not_taken_for_failed(build, monkeypatch):
    tools = f"{TOOLS}\n@depute.tool\ndef lose(order: str):\n    raise TimeoutError"
    first = python("lose", approval=DOOMED, inputs={"order": {"static": "A"}}, on_error="again")
    workspace = await build(tools=tools, main=flow(first=first, again=pay("A")))
    await workspace.run("main")
    refuse_from_now(monkeypatch)
    assert ((await answer(workspace, "done")).status, paid(workspace.folder)) == ("completed", [])
