import pytest
from hypothesis import given
from hypothesis import strategies as st

from depute.core.errors import StepError
from depute.core.templates import check_expression, check_template, render

NAMES = {"ctx": {"n": 0, "none": None, "list": [1, 2], "order": {"items": ["tea"]}, "empty": {}}}
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**62), 2**62) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.mark.parametrize(
    ("source", "value"),
    [
        ("{{ ctx.n }}", 0),
        (" {{ ctx.none }}\n", None),
        ("{{ ctx.list|reverse }}", [2, 1]),
        ("{{ {'a': {'b': [ctx.none]}} }}", {"a": {"b": [None]}}),
        ("{{ ctx.n }}{{ ctx.n }}", "00"),
        ("is {{ ctx.order }}", 'is {"items":["tea"]}'),
        ("{{ ctx.order.items }}", ["tea"]),
        ("{{ ctx.empty.items|default('none') }}", "none"),
        ("{{ ctx.empty['keys'] is defined }}", False),
        ("{{ ctx.empty.get('a', 'x.items') }}", "x.items"),
        ("{% for k, v in ctx.order.items() %}{{ k }}{{ loop.index }}{% endfor %}", "items1"),
        ("{{ '<é>'|tojson }}", '"<é>"'),
    ],
)
def test_rendering(source, value):
    assert render(check_template(source), NAMES) == value


@pytest.mark.parametrize(
    "source",
    [
        "{{ ctx.nope }}",
        "x {{ ctx.nope }}",
        "{{ [ctx.nope] }}",
        "{{ {'a': [ctx.nope]} }}",
        "{{ ctx.nope.a }}",
    ],
)
def test_a_missing_value_is_named(source):
    with pytest.raises(StepError, match=r"ctx\.nope"):
        render(source, NAMES)


@pytest.mark.parametrize(
    "source",
    ["{{ ctx.nope|tojson }}", "{{ ctx.empty.items }}", "{{ ctx.list[5] }}", "{{ 'x' * 10**9 }}"],
)
def test_other_failures_are_step_errors(source):
    with pytest.raises(StepError):
        render(source, NAMES)


@pytest.mark.parametrize(
    ("source", "told"),
    [
        ("{{ ctx. }}", "does not parse"),
        ("{{ inputs.a }}", 'mean "input"'),
        ("{{ ctx|uper }}", 'no filter named "uper"'),
        ("{{ ctx.pop('n') }}", "cannot change data"),
        ("{{ debug() }}", 'no "debug"'),
    ],
)
def test_mistakes_are_found_before_a_run(source, told):
    with pytest.raises(ValueError, match=told):
        check_template(source)


@pytest.mark.parametrize("source", ["ctx.n > 1", "{{ ctx.n }} > 1", "{{ ctx.n }} and {{ ctx.n }}"])
def test_a_test_that_would_always_be_true_is_refused(source):
    with pytest.raises(ValueError, match="inside one"):
        check_expression(source)


@given(JSON)
def test_any_data_passes_through_unchanged(value):
    assert render("{{ input.x }}", {"input": {"x": value}}) == value
    assert render("{{ [input.x] }}", {"input": {"x": value}}) == [value]
