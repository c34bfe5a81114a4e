import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import depute.nodes  # noqa: F401
from depute.core.checks import check_workflow
from depute.core.config import read_config
from depute.core.errors import CheckFailed, errors_in
from depute.core.node import KINDS
from depute.core.workflow import Catalog, read_workflow
from tests.support.files import action, agent, flow

CONFIG = read_config(
    "models: {default: {provider: local, name: m}}\n"
    "connections: {shop: {type: sql, url: 'sqlite:///shop.db'}}",
    {},
)
START = "start: {type: trigger, next: a}"
OTHERS = {
    "typed": flow({"inputs": {"order_id": {"type": "integer"}}}, a=agent()),
    "talks": flow(a=agent()),
    "silent": flow(a={"type": "end"}),
    "human": flow(a=agent(next="h"), h={"type": "handoff"}),
    "deep": flow(a=agent("r"), r=action("human", mode="wait")),
    "back": flow(a=agent("r"), r=action("main")),
}
OTHERS = {id: read_workflow(id, json.dumps(data)) for id, data in OTHERS.items()}
AGENT = "a: {type: agent, tools: [t]}"
QUERY = "type: sql, connection: shop, query: select 1"


def check_text(text):
    workflows = OTHERS | {"main": read_workflow("main", text)}
    catalog = Catalog(CONFIG, {}, workflows, lambda id, pin: None if pin else workflows.get(id))
    return check_workflow(workflows["main"], catalog)


def check(*nodes):
    """The first node is on line 3."""
    return check_text("\n  ".join(["nodes:", START, *nodes]))


def calling(target, more=""):
    return f"t: {{type: action, name: t, description: D, workflow: {target}, {more}}}"


@pytest.mark.parametrize(
    ("nodes", "line", "told"),
    [
        (
            ["a: {type: agent, model: p}", "p: {type: personality}"],
            3,
            "AI Model port takes only model",
        ),
        (["a: {type: agent, tools: [e]}", "e: {type: end}"], 3, "Action port takes only tool"),
        (["a: {type: agent, next: start}"], 3, "Next port takes a flow step"),
        (
            ["a: {type: agent, model: [m, n]}", "m: {type: model}", "n: {type: model}"],
            3,
            "holds one node",
        ),
        ([AGENT, f"t: {{{QUERY}, next: e}}", "e: {type: end}"], 4, "holds only tools"),
    ],
)
def test_wiring_errors(nodes, line, told):
    [problem] = check(*nodes)
    assert (problem.line, problem.wiring, problem.severity) == (line, True, "error")
    assert told in problem.message


@pytest.mark.parametrize(
    ("nodes", "line", "told"),
    [
        (["a: {type: agent, next: b}"], 3, 'No node is named "b"'),
        (["a: {type: agent, model: default}"], 3, "takes the id of a model node"),
        (["a: {type: end, reply: Which one?}"], 3, 'quote text that holds "?"'),
        (["a: {type: end, reply: Sorry, we cannot.}"], 3, "quote text that holds a comma"),
        ([r'a: {type: end, reply: "\ud83c\udf89"}'], 3, "Write the character itself"),
        ([f"a: {{{QUERY}, approval: manager}}"], 3, "Write true, or a test"),
        (["a: {type: agnet}"], 3, 'Did you mean "agent"?'),
        (["a:", "  type: agent", "  instruction: x"], 5, 'Did you mean "instructions"?'),
        (["a: {type: end}", "a: {type: end}"], 4, "already set on line 3"),
        (["a:", "  type: end", "  reply: {{ message }}"], 5, "must be in quotes"),
        (["a:", "  type: end", "  reply: {{ message }} too"], 5, "must be in quotes"),
        (["a:", "\ttype: end"], 4, "indented with a tab"),
        (['a: {type: end, reply: "{{ ctx. }}"}'], 3, "does not parse"),
        (["a: {type: agent, max_steps: many}"], 3, '"max_steps" should be a valid integer'),
        (["a: {type: agent, model: m}", "m: {type: model, use: defualt}"], 4, 'mean "default"'),
        (["a: {type: python, function: f}"], 3, 'no function "f"'),
        (["a: {type: sql, connection: shp, query: select 1}"], 3, 'mean "shop"'),
        (["a: {type: sql, connection: shop, query: 'select :x'}"], 3, 'required input "x"'),
        (
            ["a: {type: sql, connection: shop, query: 'select :x', inputs: {x: {ai: X}}}"],
            3,
            "No model fills",
        ),
        ([AGENT, calling("main")], 4, "cannot call itself"),
        ([AGENT, calling("talk")], 4, 'mean "talks"'),
        ([AGENT, calling("talks", "version: 4")], 4, "no version 4"),
        ([AGENT, calling("typed")], 4, 'required input "order_id"'),
        (
            [AGENT, calling("typed", "inputs: {order_id: {static: x}}")],
            4,
            "static value does not fit",
        ),
        (
            [AGENT, calling("typed", "inputs: {order_id: {ai: x}, order: {ai: x}}")],
            4,
            'no input "order"',
        ),
        ([AGENT, calling("talks", "inputs: {x: {ai: x, static: 1}}")], 4, "exactly one of"),
        ([AGENT, calling("talks", "inputs: {x: plain}")], 4, "Name the source"),
        ([AGENT, calling("talks", "inputs: {x: {varible: x}}")], 4, 'mean "variable"'),
        ([AGENT, calling("talks", "mode: async, direct: true")], 4, "no reply yet"),
        (
            [
                AGENT,
                f"t: {{{QUERY}, next: u}}",
                "u: {type: run_agent, workflow: talks, direct: true}",
            ],
            5,
            "first step",
        ),
        ([AGENT, calling("talks", "max_depth: 11")], 4, "less than or equal to 10"),
        (
            [AGENT, calling("talks", "mode: async, next: u"), f"u: {{{QUERY}}}"],
            4,
            "none can be async",
        ),
        ([AGENT, "t: {type: action, name: t, description: D}"], 4, '"workflow" is required'),
        (
            [AGENT, f"t: {{type: run_agent, workflow: talks, description: {'x' * 501}}}"],
            4,
            "501 characters",
        ),
        ([AGENT, "t: {type: run_agent, workflow: silent}"], 4, "has no agent"),
        ([AGENT, f"t: {{{QUERY}, next: u}}", f"u: {{{QUERY}, next: u}}"], 5, "loops back"),
        (
            ["a: {type: agent, tools: [t, u]}", f"t: {{{QUERY}}}", f"u: {{{QUERY}, name: t}}"],
            3,
            "both give",
        ),
        *[
            ([AGENT, f"t: {{{QUERY}, name: '{n}'}}"], 4, "tool's name")
            for n in ("café", "a&b", "退款", "1a")
        ],
    ],
)
def test_errors(nodes, line, told):
    [problem] = check(*nodes)
    assert (problem.file, problem.line, problem.severity) == ("workflows/main.yaml", line, "error")
    assert told in problem.message


@pytest.mark.parametrize(
    ("nodes", "told"),
    [
        ([AGENT, calling("silent")], "may give no reply"),
        ([AGENT, calling("deep")], '"h" in "human" needs a person'),
        ([AGENT, calling("back")], "leads back"),
        (["a: {type: end}", "b: {type: end}"], "Nothing leads"),
    ],
)
def test_warnings(nodes, told):
    [problem] = check(*nodes)
    assert (problem.severity, told in problem.message) == ("warning", True)


def test_every_problem_is_reported_at_once():
    problems = check("a: {type: agent, tools: [t, x], promt: p}", calling("typed", "trace: all"))
    found = {(problem.node, problem.field) for problem in problems}
    assert found == {("a", "promt"), ("a", "tools"), ("t", "trace"), ("t", "inputs")}


def test_words_and_dates_are_text():
    text = "nodes: {a: {type: set, vars: {a: NO, b: 2027-01-02, c: 010, d: 1.5, e: true}}}"
    assert read_workflow("w", text).nodes["a"].vars == {
        "a": "NO",
        "b": "2027-01-02",
        "c": "010",
        "d": 1.5,
        "e": True,
    }


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("format: 2", "Upgrade Depute"),
        ("- a", "must be a map"),
        ("", "no entry"),
        ("a: " + "[" * 5000, "nested deeper"),
        (
            "a0: &a0 [x]\n"
            + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "Aliases",
        ),
    ],
    ids=range(5),
)
def test_files_that_cannot_be_workflows(text, told):
    [problem] = check_text(text)
    assert told in problem.message


def test_a_missing_variable_in_the_settings_is_named():
    with pytest.raises(CheckFailed, match="depute.yaml:2: error: MODEL_KEY is not set"):
        read_config('models:\n  a: {provider: openai, name: m, api_key: "${MODEL_KEY}"}', {})


FIELDS = sorted(
    {f.alias or n for kind in KINDS.values() for n, f in kind.model_fields.items()} - {"type"}
)
WORDS = st.sampled_from(
    ["a", "b", "start", "typed", "shop", "", "{{ x", "{{ ctx }}", "ai", "static", "next"]
)
VALUES = st.recursive(
    WORDS | st.none() | st.booleans() | st.integers(-1, 3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
NODES = st.builds(
    lambda kind, fields: fields | {"type": kind},
    st.sampled_from(sorted(KINDS)),
    st.dictionaries(st.sampled_from(FIELDS), VALUES, max_size=6),
)


@settings(max_examples=400)
@given(st.dictionaries(WORDS, NODES | VALUES, max_size=4), VALUES)
def test_any_file_gets_problems_on_real_lines_and_never_an_exception(nodes, inputs):
    text = json.dumps({"inputs": inputs, "nodes": nodes}, indent=1)
    assert all(1 <= problem.line <= text.count("\n") + 1 for problem in check_text(text))


@pytest.mark.parametrize(
    ("nodes", "severity", "told"),
    [
        (["a: {type: agent, instrucions: }"], "error", 'mean "instructions"'),
        (
            [AGENT, "t: {type: sql, connection: shop, query: 'select 1 + 1 > :n'}"],
            "warning",
            "type: number",
        ),
        (["a: {type: handoff, timeout: inf}"], "error", "finite"),
        (["a: {type: agent, outputs: {x: {type: integer, enum: [a]}}}"], "error", "enum.0"),
        (["a: {type: agent, tools: [t, t]}", f"t: {{{QUERY}}}"], "error", "listed twice"),
        (["a: {type: sql, connection: shop, query: 'select 1 = ?'}"], "error", "by name"),
        ([AGENT, calling("talks", "inputs: {x: {variable: ctx.id}}")], "error", "{{ ctx.id }}"),
        (["a: {type: end, reply: '{{ steps.strt.x }}'}"], "warning", 'mean "start"'),
        (["a: {type: set, vars: {x: ['{{ payload.x }}']}}"], "warning", '"approval"'),
    ],
)
def test_what_could_never_work_is_found_before_a_run(nodes, severity, told):
    [problem] = check(*nodes)
    assert (problem.severity, told in problem.message) == (severity, True), problem


def test_an_undeclared_input_is_a_warning_and_an_array_is_no_template():
    query = {"type": "sql", "connection": "shop", "query": "select '{{1},{2}}', '{}' ? 'a'"}
    reply = {"type": "end", "reply": "{{ input.amont }} {{ input.get('x') }}"}
    text = json.dumps(flow({"inputs": {"amount": {}}}, q=query | {"next": "e"}, e=reply))
    assert [p.message for p in check_text(text)] == [
        '"input.amont" never has a value. Did you mean "amount"?'
    ]


@pytest.mark.parametrize(
    ("text", "line", "told"),
    [
        ("```yaml\nformat: 1\n```", 1, "Markdown fence"),
        ("format:\xa01\nname: x\n", 1, "no-break space"),
        ('format: "1"', 1, "has format '1'. Write"),
    ],
)
def test_pasted_text_is_refused_for_its_real_cause(text, line, told):
    [problem] = check_text(text)
    assert (problem.line, told in problem.message) == (line, True)


STEPS = ["type: set, vars: {x: '{{ message }}'}", "type: agent", QUERY]
SLIPS = {
    "next: nowhere": "No node is named",
    "next: start": "of the kind Trigger",
    "nxet: z, next: z": 'mean "next"',
    "next: z, next: z": "already set",
    "next: z, on_error: [z]": "on_error",
}


@given(st.lists(st.sampled_from(STEPS), min_size=1, max_size=6), st.data())
def test_a_sound_flow_passes_and_any_one_slip_is_found_on_its_line(steps, data):
    ids = [*"abcdef"[: len(steps)], "z"]
    lines = [
        f"{id}: {{{step}, next: {to}}}" for id, step, to in zip(ids, steps, ids[1:], strict=False)
    ]
    assert check(*lines, "z: {type: end}") == []
    at, slip = data.draw(st.integers(0, len(steps) - 1)), data.draw(st.sampled_from(list(SLIPS)))
    lines[at] = f"{ids[at]}: {{{steps[at]}, {slip}}}"
    errors = errors_in(check(*lines, "z: {type: end}"))
    assert [e.line for e in errors if SLIPS[slip] in e.message] == [3 + at], errors


@settings(max_examples=300)
@given(
    st.lists(
        st.sampled_from([*"a:-[]{},&*!|>'\"#%?\\ \t\n\0\x85\ud83d", "nodes: ", "<<: ", "\n  "])
    )
)
def test_any_typing_gets_problems_and_never_an_exception(keys):
    assert errors_in(check_text("".join(keys)))


def test_a_name_in_another_case_is_suggested():
    assert 'Did you mean "agent"?' in check("a: {type: AGENT}")[0].message


@pytest.mark.parametrize(
    ("field", "warned"),
    [
        ("inputs: {id: {static: '{{ ctx.id }}'}}", True),
        ("description: 'For {{ ctx.id }}'", True),
        ("inputs: {id: {variable: '{{ ctx.id }}'}}, team: '{{ ctx.team }}'", False),
        ("inputs: {id: {static: 'Dear {{ first_name }}'}}", False),  # some service's own template
    ],
)
def test_a_template_where_none_is_rendered_is_pointed_out(field, warned):
    problems = check(AGENT, f"t: {{type: sql, connection: shop, query: 'select :id', {field}}}")
    assert [(p.severity, "not a template" in p.message) for p in problems] == warned * [
        ("warning", True)
    ]
