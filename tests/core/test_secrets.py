import pytest
from hypothesis import given
from hypothesis import strategies as st

from depute.core.secrets import mask


@pytest.mark.parametrize(
    ("hidden", "said", "shown"),
    [
        ("p\xa0q-1234", repr("p\xa0q-1234"), "'[hidden]'"),
        ('it\'s "a"\tb', repr('it\'s "a"\tb'), "'[hidden]'"),
        ("zoë-12345", '"zo\\u00eb-12345"', '"[hidden]"'),
        ("cust-abc123", "No CUST-ABC123.", "No [hidden]."),
        ("ab" * 150, f"Not a number: {'ab' * 100}...", "Not a number: [hidden]..."),
        ("c1", "c1 is not c12 or abc1", "[hidden] is not c12 or abc1"),
    ],
)
def test_an_error_shows_a_hidden_value_in_no_spelling(hidden, said, shown):
    assert mask(said, [hidden], shortest=2) == shown


def test_a_hidden_value_is_masked_as_a_number_and_as_a_key():
    trace = {"owner": 12345678, "by": {"12345678": 1}}
    assert mask(trace, ["12345678"]) == {"owner": "[hidden]", "by": {"[hidden]": 1}}


def test_thousands_of_hidden_values():
    hidden = [f"value number {n}" for n in range(20_000)]
    assert mask(";".join(hidden), [hidden]) == ";".join(["[hidden]"] * 20_000)


@given(st.text("xyé'\\ ", min_size=6), st.text("xy "), st.text("xy "))
def test_hidden_text_is_gone_wherever_it_stood(hidden, before, after):
    assert hidden not in mask(before + hidden + after, [hidden])
