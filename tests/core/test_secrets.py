import json
import textwrap
from base64 import b64encode, encodebytes, urlsafe_b64encode
from urllib.parse import quote, unquote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from depute.core.config import read_config
from depute.core.masking import mask
from depute.core.secrets import Scrubber
from depute.core.spellings import spellings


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


def scrubber_of(authorization):
    api = {"type": "http", "base_url": "http://a", "headers": {"Authorization": "${A}"}}
    return Scrubber(read_config(json.dumps({"connections": {"api": api}}), {"A": authorization}))


TOKEN = "Zk9/q+Lm2&x<7>>>Yt???w=="
ECHOES = {
    "an address that keeps slashes": quote,
    "an address in lower case": lambda text: quote(text, safe="").replace("%2F", "%2f"),
    "an address inside an address": lambda text: quote(quote(text, safe="")),
    "a query that was read as a form": unquote_plus,
    "JSON made safe for a page": lambda text: text.replace("&", r"\u0026").replace("+", r"\u002B"),
    "JSON inside JSON": lambda text: json.dumps(json.dumps(text).replace("/", r"\/"))[3:-3],
    "numbered entities": lambda text: text.replace("/", "&#x2F;").replace("+", "&#43;"),
    "hex": lambda text: text.encode().hex(),
    "wrapped lines": lambda text: "\r\n  ".join(textwrap.wrap(text, 5)),
}


@pytest.mark.parametrize("how", ECHOES)
def test_a_secret_is_scrubbed_however_its_echo_is_written(how):
    assert scrubber_of(f"Bearer {TOKEN}").text(f"({ECHOES[how](TOKEN)})") == "([secret])"


@pytest.mark.parametrize("encode", [b64encode, urlsafe_b64encode, encodebytes])
@pytest.mark.parametrize("lead", [0, 1, 2, 50])
def test_a_secret_is_scrubbed_from_the_base64_of_a_whole_request(encode, lead):
    echo = encode(f"{'.' * lead}{TOKEN}...".encode()).decode()
    before, after = scrubber_of(f"Bearer {TOKEN}").text(echo).split("[secret]")
    assert len(before + after.strip()) <= len(encode(b"." * (lead + 6)))


def test_the_password_inside_a_basic_header_is_a_secret():
    scrubber = scrubber_of(f"Basic {b64encode(b'shopper:open-sesame').decode()}")
    assert scrubber.text("shopper gave open-sesame") == "shopper gave [secret]"


@given(st.text("ab1é🎉/+%&\\'\"", min_size=8), st.integers(0, 40))
def test_any_secret_is_scrubbed_in_every_spelling_and_wherever_a_stream_is_cut(token, cut):
    scrubber = scrubber_of(f"Bearer k{token}z")
    for form in spellings(f"k{token}z"):
        shown, held = scrubber.stream(f"({form})"[:cut])
        assert shown + scrubber.stream(held + f"({form})"[cut:])[0] == "([secret])"


@given(st.text())
def test_text_with_no_secret_is_left_as_it_is(text):
    assert scrubber_of(f"Bearer {TOKEN}").text(text * 9) == text * 9
