"""`depute test`, and saving a run as a test."""

import asyncio
import json
import random
import re
import shlex
from itertools import permutations
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st

import depute
from depute.core.chat import ModelError
from depute.core.yamlfile import read_yaml
from depute.testing import ScriptedModel, call, run_tests
from depute.testing.bench import Called, holds
from depute.testing.cases import ToolUse
from depute.testing.expectations import _unmatched
from depute.testing.saving import save_as_test
from tests.support import chat_server as chat
from tests.support.files import action, agent, end, flow, model_at, python, write_workspace
from tests.support.pages import ROOT, write_page
from tests.support.process import depute as command
from tests.support.services import serving

PAGE = "docs/testing.md"
SECRET = "sk-very-secret-123"
TOOLS = """
from pathlib import Path

@depute.tool
def pay(order: str) -> dict:
    (Path(__file__).parent / "paid").write_text(order)
    if order == "bad":
        raise ValueError("No such order.")
    return {"receipt": f"real-{order}"}
"""
ORDER = {"order": {"ai": "Which."}}


def desk(folder, *cases, config="", approval=False, **calling):
    """An agent, whose child pays for an order in a flow step."""
    order = {"order": {"variable": "{{ input.order }}"}}
    always = [{"name": "fine", "if": "{{ true }}", "next": "pay"}]
    write_workspace(
        folder,
        config,
        TOOLS,
        front=flow(agent=agent("refund"), refund=action("refund", inputs=ORDER, **calling)),
        refund=flow(
            eligible={"type": "condition", "branches": always},
            pay=python("pay", inputs=order, approval=approval, next="done"),
            done=end("Receipt {{ steps.pay.receipt }}"),
        ),
    )
    if cases:
        write_cases(folder, "front", *cases)
    return folder


def write_cases(folder, workflow, *cases):
    named = [{"name": f"case {n}", "message": "A1"} | case for n, case in enumerate(cases)]
    (folder / "tests").mkdir(exist_ok=True)
    (folder / "tests/t.yaml").write_text(json.dumps({"workflow": workflow, "cases": named}))


def clerk(request):
    """Refunds each word of the message, and replies with the results."""
    last = request.messages[-1]
    if last.role == "tool":
        return " ".join(m.content for m in request.messages if m.role == "tool")
    if "background job" in last.content:
        return last.content
    return [call("refund", order=word) for word in last.content.split()]


async def failures(folder, script=clerk, **options):
    """For each case, its messages as one text."""
    results = run_tests(folder, ScriptedModel(script), **options)
    return [" ".join(f.message for f in result.failures) async for result in results]


PAID = {"mock": {"pay": {"receipt": "R1"}}}


async def test_every_expectation_passes_and_fails(tmp_path):
    paid = {"name": "pay", "input": {"order": "A1"}}
    met = {"status": "completed", "exit_reason": "replied", "calls": ["refund", paid]}
    met |= {"branches": "fine", "reply": "Receipt R1", "reply_contains": "r1", "reply_lacks": 2}
    unmet = [
        ({"status": "failed"}, "status is completed, not failed"),
        ({"exit_reason": "x"}, 'is "replied", not "x"'),
        ({"calls": [paid, paid]}, "fewer times"),
        ({"calls": [{"name": "pay", "input": {"order": "B"}}]}, 'It got {"order":"A1"}'),
        ({"not_called": ["pay"]}, '"pay" was called'),
        ({"branches": ["else"]}, "Taken: fine."),
        ({"waiting_for": ["pay"]}, "has no open task. Waiting: none."),
        ({"reply": "Receipt"}, 'It was "Receipt R1"'),
        ({"reply_contains": [450]}, 'lacks "450"'),
        ({"reply_lacks": ["RECEIPT"]}, 'has "RECEIPT"'),
        ({"variables": {"a": 1}}, "does not include"),
    ]
    desk(tmp_path, PAID | {"expect": met}, *(PAID | {"expect": expect} for expect, _ in unmet))
    first, *others = await failures(tmp_path)
    assert first == ""
    for found, (_, wanted) in zip(others, unmet, strict=True):
        assert wanted in found


@pytest.mark.parametrize("mode", ["sync", "async"])
async def test_an_effect_that_is_not_mocked_fails_the_case_and_is_not_made(tmp_path, mode):
    only_a1 = {"mock_when": [{"name": "pay", "input": {"order": "A1"}, "result": {"receipt": 1}}]}
    cases = (
        {},
        only_a1 | {"message": "A1 A2"},
        only_a1 | {"expect": {"reply_contains": "receipt 1"}},
    )
    bare, partly, mocked = await failures(desk(tmp_path, *cases, mode=mode))
    assert '"pay" has an effect and is not mocked' in bare and bare == partly and mocked == ""
    assert not (tmp_path / "paid").exists()


@pytest.mark.parametrize("direct", [False, True])
async def test_a_whole_workflow_can_be_mocked(tmp_path, direct):
    case = {"mock": {"refund": "No."}, "expect": {"reply": "No.", "not_called": "pay"}}
    assert await failures(desk(tmp_path, case, direct=direct)) == [""]


async def test_approvals_are_answered_or_expected_and_nobody_is_notified(tmp_path):
    hooks = []
    async with serving(hooks.append) as url:
        desk(
            tmp_path,
            PAID | {"answers": {"pay": "approve"}, "expect": {"calls": ["pay"]}},
            {"answers": {"pay": "reject"}, "expect": {"not_called": "pay"}},
            {"expect": {"status": "waiting", "waiting_for": "pay", "not_called": "pay"}},
            PAID | {"message": "A1 A2", "answers": {"pay": ["approve", "reject"]}},
            {},
            {"answers": {"pay": "done"}},
            {"mock": {"refund": "No."}, "answers": {"pay": "approve"}},
            config={"notify": {"url": url, "secret": "${UNSET_HOOK_SECRET}"}},
            approval=True,
            mode="wait",
        )
        *passing, unanswered, wrong, unused = await failures(tmp_path)
    assert passing == [""] * 4
    assert "It waits for pay" in unanswered
    assert "one of: approve, reject" in wrong
    assert "was not used" in unused
    assert not hooks and not (tmp_path / ".depute").exists()


async def test_questions_and_handoffs_are_answered(tmp_path):
    form = {"type": "handoff", "outputs": {"discount": {"type": "integer"}}}
    write_workspace(tmp_path, w=flow(agent=agent(ask=True, next="boss"), boss=form))
    answers = {"ask_user": [{"reply": "A1"}, {"reply": "A2"}], "boss": {"values": {"discount": 5}}}
    expect = {"reply": "A1 A2", "variables": {"discount": 5}}
    write_cases(tmp_path, "w", {"answers": answers, "expect": expect})

    def asking(request):
        told = [m.content for m in request.messages if m.role == "tool"]
        return " ".join(told) if len(told) == 2 else call("ask_user", question="Which?")

    assert await failures(tmp_path, asking) == [""]


async def test_a_pinned_version_is_found(tmp_path):
    desk(tmp_path, PAID | {"expect": {"reply": "Receipt R1"}}, version=1)
    async with depute.Workspace(tmp_path, models={"default": Unscripted()}) as workspace:
        await workspace.publish("refund")
    write_workspace(tmp_path, refund=flow(done=end("The draft.")))
    assert await failures(tmp_path) == [""]


class Unscripted(ScriptedModel):
    scripted = False


async def test_a_case_that_hangs_is_cut_off_and_the_next_runs(tmp_path):
    async def hanging(request):
        return await asyncio.Event().wait() if request.messages[-1].content == "A1" else "Hi."

    desk(tmp_path, {"timeout": 0.2}, {"message": "Hello"})
    assert await failures(tmp_path, hanging) == ["It was not over after 0.2 seconds.", ""]


@pytest.mark.parametrize(("wanted", "ok"), [(1, False), (0.75, True)])
async def test_repeats_give_a_pass_rate(tmp_path, wanted, ok):
    desk(tmp_path, {"expect": {"reply": "Yes"}})
    model = ScriptedModel("Yes", "No", "Yes", "Yes")
    (result,) = [r async for r in run_tests(tmp_path, model, repeat=4, pass_rate=wanted)]
    assert (result.ok, result.passed, result.pass_rate) == (ok, 3, 0.75)
    assert result.explained() == [
        'tests/t.yaml:1: The reply is not "Yes". It was "No". (1 of 4 tries)'
    ]


async def test_parallel_calls_with_the_same_request_replay_their_own_replies(tmp_path):
    front = flow(agent=agent("child", instructions="Ask."), child=action("child"))
    write_workspace(tmp_path, front=front, child=flow(agent=agent()))
    numbers, shuffled = iter(range(6)), random.Random(1)

    async def racing(request):
        if not request.tools:
            await asyncio.sleep(shuffled.random() / 20)
            return str(next(numbers))
        return clerk(request) if len(request.messages) > 1 else [call("child")] * 6

    write_cases(tmp_path, "front", {"expect": {"reply": "?"}})
    recorded = await failures(tmp_path, racing, mode="record")
    assert sorted(re.findall(r"\d", recorded[0])) == list("012345")
    assert await failures(tmp_path, mode="replay", repeat=3) == recorded


async def test_jobs_replay_although_their_ids_differ(tmp_path):
    desk(tmp_path, PAID | {"expect": {"reply_contains": "Receipt R1"}}, mode="async")
    assert (
        await failures(tmp_path, mode="record") == await failures(tmp_path, mode="replay") == [""]
    )


async def test_a_stale_recording_says_what_changed(tmp_path):
    await failures(desk(tmp_path, PAID), mode="record")
    desk(tmp_path, {"mock": {"pay": {"receipt": "R2"}}}, {})
    changed, new = await failures(tmp_path, mode="replay")
    assert '"agent" in "front": its messages have changed' in changed and "--record" in changed
    assert "tests/recordings/t.json has no recording of this case" in new
    desk(tmp_path, PAID, description="Other words.")
    assert "its tools have changed" in (await failures(tmp_path, mode="replay"))[0]
    (tmp_path / "tests/recordings/t.json").write_text("<<<<<<< HEAD")
    with pytest.raises(depute.DeputeError, match="t.json is damaged"):
        await failures(tmp_path, mode="replay")


async def test_recording_one_case_or_meeting_an_outage_keeps_the_others(tmp_path):
    await failures(desk(tmp_path, PAID, PAID), mode="record")
    await failures(tmp_path, mode="record", matching="CASE 1")

    def down(request):
        raise ModelError("Down.")

    assert all("Down." in found for found in await failures(tmp_path, down, mode="record"))
    assert await failures(tmp_path, mode="replay") == ["", ""]


async def test_faults_in_test_files_have_their_lines(tmp_path):
    (desk(tmp_path) / "tests").mkdir()
    files = {
        "a": "workflow: front\ncases:\n  - name: x\n    expect:\n      brances: [fine]\n",
        "b": "workflow: front\ncases:\n  - name: x\n    mock: {pey: 1}\n    expect:\n"
        "      not_called:\n        - refnd\n      branches: [fin]\n",
        "c": "cases: [{name: x}]\nworkflow: frnt\n",
        "d": "workflow: front\ncases:\n  - name: x\n  - name: x\n",
        "e": "workflow: front\ncases:\n  - name: x\n    answers: {pay: yes}\n",
        "f": "- 1",
    }
    for name, text in files.items():
        (tmp_path / f"tests/{name}.yaml").write_text(text)
    write_workspace(tmp_path, model_at("http://127.0.0.1:1"))
    wanted = [
        ("a.yaml:5", 'Did you mean "branches"'),
        ("b.yaml:4", 'Did you mean "pay"'),
        ("b.yaml:7", 'Did you mean "refund"'),
        ("b.yaml:8", 'Did you mean "fine"'),
        ("c.yaml:2", 'Did you mean "front"'),
        ("d.yaml:4", "line 3 has this name"),
        ("e.yaml:4", "'approve'"),
        ("f.yaml:1", "must be a map"),
    ]
    tested, checked = await command(tmp_path, "test"), await command(tmp_path, "check")
    assert (tested.code, checked.code) == (1, 1)
    for output in (tested.err, checked.out):
        for place, words in wanted:
            assert re.search(f"tests/{place}: error.*{words}", output), output


def refunding(body):
    last = body["messages"][-1]
    if amount := last["role"] == "user" and re.search(r"Refund (\d+)", last["content"]):
        return chat.call("issue_credit", {"amount": int(amount[1])})
    return f"{last['content']} \x1b <{SECRET}>"


async def test_the_pages_cases_and_commands(tmp_path):
    *live, replay = re.findall(r"^depute (test.*)$", (ROOT / PAGE).read_text(), re.M)
    async with chat.chat_server(refunding) as model:
        config = model_at(model.url)
        config["models"]["default"]["api_key"] = "${MODEL_KEY}"
        write_page(PAGE, write_workspace(tmp_path, config))
        outputs = [
            (await command(tmp_path, *shlex.split(line), env={"MODEL_KEY": SECRET})).out
            for line in live
        ]
    assert [out.splitlines()[-1][0] for out in outputs] == list("4144"), outputs
    assert "pass  tests/refund.yaml: a small refund is paid (10/10, 100%)" in outputs[2]
    recording = (tmp_path / "tests/recordings/refund.json").read_text()
    assert "[secret]" in recording and SECRET not in recording and "You refund" not in recording

    replayed = await command(tmp_path, *shlex.split(replay))
    assert (replayed.code, replayed.out.splitlines()[-1]) == (0, "4 passed, 0 failed.")

    file = tmp_path / "tests/refund.yaml"
    file.write_text(file.read_text().replace("[CR-1]", "[CR-2]"))
    failed = await command(tmp_path, *shlex.split(replay), "--json")
    assert (failed.code, failed.json["ok"], failed.json["passed"]) == (1, False, 3)
    assert failed.json["cases"][0]["failures"][0]["line"] == 10
    report = ElementTree.parse(tmp_path / "reports/depute.xml").getroot()
    assert (report.get("tests"), report.get("failures")) == ("4", "1")
    (failure,) = report.findall("testsuite/testcase[@name='a small refund is paid']/failure")
    assert 'tests/refund.yaml:10: The reply lacks "CR-2"' in failure.text


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["--record", "--replay"], "not both"),
        (["tt"], 'Did you mean "t"'),
        (["-k", "nothing"], "No case has"),
    ],
)
async def test_a_wrong_call_exits_2(tmp_path, arguments, told):
    ran = await command(desk(tmp_path, {}), "test", *arguments)
    assert ran.code == 2 and told in ran.err


@pytest.mark.parametrize("mode", ["wait", "async"])
async def test_a_saved_run_passes_as_a_test_and_does_not_act(tmp_path, mode):
    config = {"connections": {"b": {"type": "http", "base_url": "http://127.0.0.1"}}}
    config["connections"]["b"]["headers"] = {"Authorization": SECRET}
    desk(tmp_path, config=config, approval="{{ payload.order == 'big' }}", mode=mode)
    async with depute.Workspace(tmp_path, models={"default": ScriptedModel(clerk)}) as workspace:
        options = {"draft": True, "conversation": "c", "ctx": {"key": SECRET, "note": "{{ x }}: #"}}
        await workspace.wait((await workspace.run("front", "A1", **options)).id)
        run = await workspace.wait((await workspace.run("front", "big bad", **options)).id)
        waiting = await save_as_test(workspace, run.id, "../Big: one")
        (task,) = await workspace.open_tasks()
        await workspace.answer(task.id, "approve")
        await workspace.wait(run.id)
        await workspace.wait((await workspace.run("front", "later", **options)).id)
        done = await save_as_test(workspace, task.run, "../Big: one")
    assert (waiting.file, done.file) == ("tests/big-one.yaml", "tests/big-one-2.yaml")
    assert "waiting_for: [pay]" in waiting.text and SECRET not in done.text
    (case,) = read_yaml(done.text, "").data["cases"]
    assert (case["earlier"], case["answers"]) == (["A1"], {"pay": "approve"})
    assert {"name": "pay", "input": {"order": "big"}} in case["expect"]["calls"]
    (tmp_path / "paid").unlink()
    assert await failures(tmp_path) == ["", ""]
    assert not (tmp_path / "paid").exists()


payloads = st.lists(st.dictionaries(st.sampled_from("ab"), st.sampled_from([1, True])), max_size=4)


@given(payloads, payloads)
def test_calls_match_whenever_some_pairing_does(wanted, made):
    pairings = permutations(made, len(wanted))
    possible = any(all(map(holds, chosen, wanted)) for chosen in pairings)
    uses = [ToolUse(name="t", input=input) for input in wanted]
    assert (not _unmatched(uses, [Called("t", input, "") for input in made])) == possible


async def test_a_failed_case_names_the_tool_failures_that_the_agent_talked_round(tmp_path):
    def polite(request):
        return "Sorry." if request.messages[-1].role == "tool" else clerk(request)

    unfit = {"mock": {"pay": {"ok": True}}}
    desk(tmp_path, unfit | {"expect": {"reply_contains": "R1"}}, unfit)
    failed, passed = await failures(tmp_path, polite)
    assert 'On the way, "refund" failed' in failed and "steps.pay.receipt" in failed
    assert passed == ""


async def test_the_reports_hold_no_prints_and_show_that_the_tests_could_not_run(tmp_path):
    tools = (
        "print('loading')\n@depute.tool(read_only=True)\ndef look() -> None:\n    print('looking')"
    )
    write_cases(write_workspace(tmp_path, "", tools, front=flow(s=python("look"))), "front", {})
    assert json.loads((await command(tmp_path, "test", "--json")).out)["passed"] == 1

    write_cases(tmp_path, "gone", {})
    assert (await command(tmp_path, "test", "--junit", tmp_path / "report.xml")).code == 1
    report = ElementTree.parse(tmp_path / "report.xml").getroot()
    assert report.get("errors") == "1"
    assert 'no workflow "gone"' in report.find(".//error").text
