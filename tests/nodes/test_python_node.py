import pytest

import depute
from depute.testing import ScriptedModel, call
from tests.support.files import agent, flow, python

HEAD = """
import functools, os

def logged(function):
    @functools.wraps(function)
    def wrapper():
        return function()
    return wrapper

def nested(levels):
    return functools.reduce(lambda inner, _: [inner], range(levels), 0)

def wrapped_timeout():
    try:
        raise TimeoutError
    except TimeoutError:
        raise RuntimeError("ReadTimeout") from None

@depute.tool
"""


@pytest.fixture
def run_tool(build):
    async def run(source):
        workspace = await build(tools=HEAD + source, main=flow(f=python("f")))
        ended = await workspace.run("main")
        return ended.status, ended.steps[1]

    return run


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("@logged\nasync def f(): return 'paid'", "paid"),
        ("async def f(): yield 1", [1]),
        ("def f(): yield 1", [1]),
        ("def f(): return {None: 1, (1, 2): 3}", {"null": 1, "[1,2]": 3}),
        ("def f(): return nested(600)", {"truncated": True, "text": "[" * 600 + "0" + "]" * 600}),
    ],
    ids=range(5),
)
async def test_results(run_tool, source, output):
    _, step = await run_tool(source)
    assert step["output"] == output


@pytest.mark.parametrize("result", ["nested(5000)", "10**5000"])
async def test_an_effect_whose_result_cannot_be_kept_is_still_known_to_be_done(run_tool, result):
    status, step = await run_tool(f"def f(): return {result}")
    assert (status, step["output"]["text"][:17]) == ("completed", "The call was made")


@pytest.mark.parametrize(
    ("body", "told"),
    [
        ("next(iter([]))", "StopIteration"),
        ("raise GeneratorExit", "GeneratorExit"),
        ("raise ValueError('x' * 10**6)", "xx… (cut)"),
    ],
)
async def test_any_exception_is_a_short_tool_error(run_tool, body, told):
    status, step = await run_tool(f"def f(): {body}")
    assert (status, told in step["error"], len(step["error"]) < 11_000) == ("failed", True, True)


@pytest.mark.parametrize(
    "body", ["wrapped_timeout()", "raise ExceptionGroup('', [TimeoutError()])"]
)
async def test_a_timeout_inside_another_error_is_an_unknown_outcome(run_tool, body):
    status, _ = await run_tool(f"def f(): {body}")
    assert status == "waiting"


async def test_a_tools_own_credentials_are_scrubbed(run_tool, tmp_path, monkeypatch):
    monkeypatch.setenv("PAY_KEY", "pay-12345678")
    (tmp_path / ".env").write_text("DB=postgresql://u:pw-123456@h/d\nAUTHOR=Ada Byron\n")
    _, step = await run_tool(
        "def f(): raise OSError(os.environ['PAY_KEY'] + ' pw-123456 Ada Byron')"
    )
    assert step["error"] == "OSError: [secret] [secret] Ada Byron"


async def test_files_that_do_not_load_name_their_line_and_no_credential(build, tmp_path):
    (tmp_path / ".env").write_text("PAY_KEY=pay-12345678\n\nOTHER no\n")
    with pytest.raises(depute.CheckFailed, match=r"\.env:3: error"):
        await build()
    (tmp_path / ".env").write_text("PAY_KEY=pay-12345678\n")
    with pytest.raises(depute.CheckFailed, match=r"tools\.py:2: .* bad \[secret\]"):
        await build(tools="raise ValueError('bad pay-12345678')")


async def test_a_parameter_with_no_hint_has_the_type_of_its_default(build):
    model = ScriptedModel(call("f", limit=5), "Done.")
    tools = "@depute.tool\ndef f(limit=10): return limit * 2"
    workspace = await build(model, tools=tools, main=flow(a=agent("f"), f=python("f")))
    await workspace.run("main")
    assert model.requests[1].messages[-1].content == "10"
