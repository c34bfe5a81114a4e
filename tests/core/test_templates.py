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
        ("{% raw %}{{ a.items < 1 }}{% endraw %}{# a < #}", "{{ a.items < 1 }}"),
        ("{{- 0 <= ctx.n < 1 and not ctx.list|length > 2 -}}", True),
        ("{{ '}} <' if ctx.order.items|length >= 1 else 'b' }}", "}} <"),
        ("{% for n in ctx.list if n > 1 %}{{ n }}{% endfor %}", "2"),
        ("{% set low = ctx.n < 1 %}{% if low %}y{% elif ctx.n > 1 %}n{% endif %}", "y"),
        ("{{ ctx.none is not none and ctx.none > 1 }}", False),
        ("{{ '20'|float < 100 and '2027-01-02' < '2027-02-01' }}", True),
        ("{{ [{'a': 1}, {'a': 2}]|map(attribute='a')|sum }}", 3),
        ("{{ [{'a': 1}, {}]|map(attribute='a', default=5)|sum }}", 6),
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
        "{{ ctx.nope < 1 }}",
        "{{ ctx.nope|length == 0 }}",
        "{{ ctx.nope | urlencode }}",
        "{{ ctx.nope|tojson }}",
    ],
)
def test_a_missing_value_is_named(source):
    with pytest.raises(StepError, match=r"ctx\.nope"):
        render(source, NAMES)


@pytest.mark.parametrize(
    "source",
    [
        "{{ [{}]|map(attribute='a')|sum }}",
        "{{ ctx.empty.items }}",
        "{{ ctx.list[5] }}",
        "{{ 'x' * 10**9 }}",
    ],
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
        ("{{ ctx.list.append(3) }}", "cannot change data"),
        ("{{ ctx.n is nul }}", 'no test named "nul"'),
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


@pytest.mark.parametrize(("limit", "told"), [("100", "a number with text"), (None, "with null")])
def test_a_number_is_never_ordered_against_something_else(limit, told):
    with pytest.raises(StepError, match=told):
        render("{{ 9000 <= ctx.limit }}", {"ctx": {"limit": limit}})


@given(
    st.lists(st.integers(-3, 3), min_size=3, max_size=3), st.sampled_from(["<", "<=", ">", ">="])
)
def test_comparisons_keep_their_precedence(n, sign):
    test = f"not ctx[0] + 1 {sign} ctx[1] * 2 or (ctx[2] {sign} 0) == (0 < ctx[0] < ctx[1])"
    assert render(f"{{{{ {test} }}}}", {"ctx": n}) == eval(test, {"ctx": n})


@pytest.mark.parametrize("source", ["{{ ctx.pin // 0 }}", "{{ ctx.list.index(ctx.pin) }}"])
def test_a_failure_quotes_no_value(source):
    with pytest.raises(StepError) as raised:
        render(source, {"ctx": {"pin": 4821, "list": [1]}})
    assert "4821" not in str(raised.value)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ("{% for n in [] -%} a {%- else -%} b {%- endfor %}", "b"),
        ("{% macro f(n) -%} {{ n }}{{ f(n - 1) if n else '' }}{% endmacro %}{{ f(2) }}", "210"),
        ("{% set n = 2 %}{% set n = n * n -%} {{ n }}", "4"),
        (
            "{% set s = namespace(n=0) %}{% for r in ctx %}"
            "{% set s.n = [s.n, r.n]|max %}{% endfor %}{{ s.n }}",
            "999",
        ),
        (
            "{% set s = namespace(a=[]) %}{% for r in ctx %}"
            "{% set s.a = s.a + [r] %}{% endfor %}{{ s.a|length }}",
            "1000",
        ),
        ("{{ '{:08.2f}'.format(1.5) }} {% raw %}{% for {% endraw %}", "00001.50 {% for "),
    ],
)
def test_the_limits_leave_honest_templates_as_they_are(source, text):
    assert render(check_template(source), {"ctx": [{"n": n} for n in range(1_000)]}) == text


ROWS = {
    "ctx": {"rows": [{"a": 2, "n": {"x": 1}}, {"a": 1, "b": 5, "n": {}}], "texts": [{"a": "9"}]}
}


@pytest.mark.parametrize(
    ("expression", "named"),
    [
        ("ctx.rows|selectattr('b', 'gt', 2000)|list", '"b"'),
        ("ctx.rows|selectattr('a', 'gt', ctx.limit)|list", "ctx.limit"),
        ("ctx.texts|selectattr('a', 'gt', 2000)|list", "cannot compare"),
        ("ctx.rows|rejectattr('n.x')|list", '"n.x"'),
        ("ctx.rows|sort(attribute='a,b')", '"b"'),
        ("ctx.rows|groupby('b')", '"b"'),
        ("ctx.rows|map(attribute='b')|select('gt', 1)|list", "lacks the attribute"),
        ("ctx.limit is gt(5)", "ctx.limit"),
        *((f"ctx.rows|{name}(attribute='b')", '"b"') for name in ("sum", "unique", "max", "join")),
    ],
)
def test_an_item_that_lacks_an_attribute_is_not_passed_over(expression, named):
    with pytest.raises(StepError, match=named):
        render(f"{{{{ {expression} }}}}", ROWS)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("ctx.rows|selectattr('b', 'defined')|selectattr('b', 'gt', 1)|sum(attribute='a')", 1),
        ("ctx.rows|map(attribute='b')|select('defined')|list", [5]),
        ("ctx.rows|sort(attribute='a', reverse=true)|join('-', attribute='a')", "2-1"),
        (
            "ctx.rows|groupby('b', default=0)|sort(attribute='grouper')|join(attribute='grouper')",
            "05",
        ),
        ("(ctx.rows|groupby('a')|sort(attribute='grouper')|first).list[0].b", 5),
        ("ctx.rows|selectattr('a', 'in', ctx.rows|map(attribute='a')|list)|list|length", 2),
        ("ctx.rows|selectattr('a', 'lt', ctx.limit|default(2))|list|length", 1),
        ("ctx.rows[0].a is not eq(1)", True),
    ],
)
def test_attributes_that_are_there_or_provided_for_are_read(expression, value):
    assert render(f"{{{{ {expression} }}}}", ROWS) == value


@pytest.mark.parametrize(
    "source",
    [
        "{{ input.text * 100 }}",
        "{{ 100 * input.text }}",
        "{{ 2 * input.text ~ ' cents' }}",
        "{{ input.n * (input.text) if true }}",
        "{% set total = 2*input.text%}{{ total }}",
        "{{ [[[1] * 5000] * 5000] * 5000 }}",
        "{{ 10**9 * input.rows }}",
    ],
)
def test_a_product_never_repeats_a_list_or_a_number_that_is_text(source):
    with pytest.raises(StepError, match="repeat"):
        render(source, {"input": {"text": "450", "n": 3, "rows": [1]}})


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("input.text | int * 100", 45_000),
        ("input.n * -input.n ** 2 * 1e-1 + 1", 3 * 9 * 0.1 + 1),
        ("input.n*input.rows[0]*input.rows.0 // 2 - 1", 0),
        ("input.n * input.n > 8 and input.n * 2 == 6", True),
        ("'-' * input.n ~ input.dash * 2", "-----"),
        ("range(*[1, input.n]) | list", [1, 2]),
        ("[input.n, 1] | sum * 2", 8),
    ],
)
def test_other_products_are_as_written(expression, value):
    names = {"input": {"text": "450", "n": 3, "rows": [1], "dash": "-"}}
    assert render(f"{{{{ {expression} }}}}", names) == value


@pytest.mark.parametrize("filter", ["sum", "min", "max", "join", "sort"])
def test_a_missing_item_of_a_written_list_is_an_error(filter):
    with pytest.raises(StepError, match="no value"):
        render(f"{{{{ [input.nope, 1] | {filter} }}}}", {"input": {}})


@pytest.mark.parametrize(
    "expression",
    ["ctx.text is gt(1000)", "none is lt(1)", "[ctx.text, 1000] | max", "[1] | select('gt', '4')"],
)
def test_text_and_null_are_never_ordered_against_numbers(expression):
    with pytest.raises(StepError, match="float"):
        render(f"{{{{ {expression} }}}}", {"ctx": {"text": "450"}})


@pytest.mark.parametrize(
    ("start", "change", "length"),
    [
        ("[]", "n.v + [row] if row.id not in n.v and row.id % 2 else n.v", 500),
        ("[]", "(n.v + [row.id]) | list", 1000),
        ("{}", "dict(n.v, **{row.name: row})", 1000),
    ],
)
def test_a_loop_may_gather_a_thousand_rows(start, change, length):
    rows = [{"id": n, "name": f"n{n}", **dict.fromkeys("abcdef", 1)} for n in range(1000)]
    loop = f"{{% for row in ctx.rows %}}{{% set n.v = {change} %}}{{% endfor %}}"
    source = f"{{% set n = namespace(v={start}) %}}{loop}{{{{ n.v | length }}}}"
    assert render(source, {"ctx": {"rows": rows}}) == str(length)


def test_items_may_be_left_out_on_purpose():
    assert render("{{ ['a' if ctx.no, 'b'] | join }}", {"ctx": {"no": False}}) == "b"
    assert render("{{ ['a' if ctx.no, 'b'] | join('') }}", {"ctx": {"no": False}}) == "b"
    assert render("{{ none | selectattr('a') | list }}", {}) == []
