import pytest
from hypothesis import given
from hypothesis import strategies as st

from depute.core.errors import StepError
from depute.core.mapping import Binding, InputMapping, Signature
from depute.core.schemas import Checker

SCALARS = st.none() | st.booleans() | st.integers() | st.text(max_size=5)


@pytest.mark.parametrize(
    ("type", "sent", "got"),
    [
        ("integer", "42", 42),
        ("integer", 3.0, 3),
        ("number", " -1.5 ", -1.5),
        ("boolean", "False", False),
        ("string", 7821, "7821"),
        ("string", "", ""),
        ("integer", 0, 0),
        ("integer", None, None),
    ],
)
def test_conversions(type, sent, got):
    value = Checker({"properties": {"x": {"type": type}}}).conform({"x": sent})["x"]
    assert (value, value.__class__) == (got, got.__class__)


@pytest.mark.parametrize(
    ("type", "sent"),
    [
        ("integer", "1.5"),
        ("integer", True),
        ("number", "NaN"),
        ("number", "1e999"),
        ("number", "1,000"),
        ("string", {"a": 1}),
        ("string", ["a"]),
        ("object", "{}"),
        ("boolean", 1),
        ("string", None),
    ],
)
def test_what_is_never_converted(type, sent):
    with pytest.raises(ValueError, match='Field "x"'):
        Checker({"properties": {"x": {"type": type}}, "required": ["x"]}).conform({"x": sent})


@given(st.dictionaries(st.sampled_from(["a", "fixed", "own", "other"]), SCALARS), SCALARS, SCALARS)
def test_no_arguments_change_a_hidden_field(arguments, fixed, own):
    mappings = {
        "a": InputMapping(ai="", required=False),
        "fixed": InputMapping(static=fixed),
        "own": InputMapping(variable="{{ ctx.own }}"),
    }
    binding = Binding(Signature(open=True, shows_unmapped=False), mappings)
    assert list(binding.spec("tool").parameters["properties"]) == ["a"]
    if isinstance(arguments.get("a"), bool) or abs(own if type(own) is int else 0) > 2**63:
        arguments.pop("a", None)
        own = 1
    payload = binding.payload(arguments, {"ctx": {"own": own}})
    assert (payload.pop("fixed"), payload.pop("own")) == (fixed, own)
    assert payload.keys() == arguments.keys() & {"a"}


def test_a_hidden_value_of_the_wrong_type_is_not_quoted():
    signature = Signature(parameters={"properties": {"pin": {"type": "integer"}}})
    binding = Binding(signature, {"pin": InputMapping(variable="{{ ctx.pin }}")})
    with pytest.raises(StepError, match='^Field "pin": the value is not of type "integer".$'):
        binding.payload({}, {"ctx": {"pin": "s3cret"}})


SOURCES = st.sampled_from(
    [InputMapping(ai=""), InputMapping(static="fixed"), InputMapping(variable="{{ ctx.own }}")]
)


@given(
    declared=st.sets(st.sampled_from("abc")),
    mappings=st.dictionaries(st.sampled_from("abc"), SOURCES),
    sent=st.sets(st.sampled_from("abcABx")),
    switches=st.tuples(st.booleans(), st.booleans(), st.booleans()),
)
def test_for_any_tool_the_model_neither_sees_nor_sets_what_the_author_maps(
    declared, mappings, sent, switches
):
    takes_more, *how = switches
    fields = {name: {"type": "string"} for name in declared}
    parameters = {"properties": fields, "additionalProperties": takes_more}
    binding = Binding(Signature("", parameters, *how), mappings)
    authors = {name for name, mapping in mappings.items() if mapping.ai is None}
    shown = binding.spec("tool").parameters["properties"].keys()
    assert not shown & authors
    payload = binding.payload(dict.fromkeys(sent | shown, "model"), {"ctx": {"own": "own"}})
    models = {name for name, value in payload.items() if value == "model"}
    assert shown <= models
    assert not {name.lower() for name in models} & authors
    for name in authors - set(binding.strays):
        assert payload[name] == (mappings[name].static or "own")


@given(st.integers(-(2**62), 2**62) | st.floats(allow_nan=False, allow_infinity=False))
def test_a_number_sent_as_text_keeps_its_value(number):
    checker = Checker({"properties": {"x": {"type": "number"}}})
    assert checker.conform({"x": str(number)}) == {"x": number}
