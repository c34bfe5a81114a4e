"""The stream parser, on what real servers are known to send."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from depute.core.chat import ModelError
from depute.models.chat_reply import ReplyReader
from tests.support.chat_server import delta, events

A, B = '{"id":"A"}', '{"id":"B"}'
SIGNATURE = {"google": {"thought_signature": "c2ln"}}


def read(*pieces: bytes):
    written = []
    reader = ReplyReader("tag", written.append)
    for each in pieces:
        reader.feed(each)
    reader.end()
    reply = reader.reply()
    assert "".join(written) == reply.text
    return reply


def stream(*chunks):
    return read(events(*chunks, delta("stop"), "[DONE]").body)


def piece(name=None, arguments=None, **fields):
    return delta(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


DEVIATIONS = {
    "interleaved": [
        piece("f", index=0, id="1"),
        piece("f", index=1, id="2"),
        piece(None, A[:4], index=0),
        piece(None, B, index=1),
        piece(None, A[4:], index=0),
    ],
    "no index": [piece("f", A[:4], id="1"), piece(None, A[4:]), piece("f", B, id="2")],
    "no index and no id": [piece("f", A, id=""), piece("f", B)],
    "all at index 0": [piece("f", A, index=0, id="1"), piece("f", B, index=0, id="2")],
    "all at index 0 with no id": [piece("f", A, index=0), piece("f", B, index=0)],
    "one id for all": [piece("f", A, index=0, id="1"), piece("f", B, index=1, id="1")],
    "objects": [piece("f", {"id": "A"}, index=0, id=1), piece("f", {"id": "B"}, index=1, id=2)],
    "name and id on every piece": [
        piece("f", A[:4], index=0, id="1"),
        piece("f", A[4:], index=0, id="1"),
        piece("f", "", index=0, id="1"),
        piece("f", B, index=1, id="2"),
    ],
    "a fresh id on every piece": [
        piece("f", A[:4], index=0, id="1"),
        piece(None, A[4:], index=0, id="2"),
        piece("f", B, index=1, id="3"),
    ],
}


@pytest.mark.parametrize("name", DEVIATIONS)
def test_two_calls_stay_two_calls(name):
    calls = stream(*DEVIATIONS[name]).calls
    assert [(each["name"], each["arguments"]) for each in calls] == [("f", A), ("f", B)]
    assert len({each["id"] for each in calls} - {""}) == 2


def test_empty_arguments_are_an_empty_object():
    calls = stream(piece("f", ""), piece("g")).calls
    assert [(each["name"], each["arguments"]) for each in calls] == [("f", "{}"), ("g", "{}")]


@pytest.mark.parametrize("order", [1, -1])
def test_a_signature_in_a_delta_of_its_own_joins_its_call(order):
    chunks = [piece("f", A, id="1"), delta(tool_calls=[{"extra_content": SIGNATURE}])]
    reply = stream(*chunks[::order], piece("f", B, id="2"))
    assert (len(reply.calls), reply.echo["extras"]) == (2, [SIGNATURE, None])


def test_streamed_reasoning_is_put_together_again():
    def detail(**fields):
        return delta(reasoning_details=[{"type": "reasoning.text", "index": 0, **fields}])

    reply = stream(
        *(delta(reasoning_content=text) for text in ("Let ", "me.")),
        *(detail(text="Let "), detail(text="me."), detail(signature="s"), detail(text="Next.")),
    )
    assert reply.echo["said"] == {
        "reasoning_content": "Let me.",
        "reasoning_details": [
            {"type": "reasoning.text", "index": 0, "text": "Let me.", "signature": "s"},
            {"type": "reasoning.text", "index": 0, "text": "Next."},
        ],
    }


def test_null_deltas_parts_and_half_characters():
    reply = stream(
        {"model": "", "choices": []},
        {"choices": [{"delta": None}], "usage": None, "error": None},
        delta(content=[{"type": "thinking"}, {"type": "text", "text": "Hi"}], tool_calls=None),
        delta(content=" \ud83d"),
    )
    assert reply.text == "Hi ?"


def test_running_totals_are_not_added_up_and_reasoning_counts_as_output():
    totals = [{"prompt_tokens": 10, "completion_tokens": n, "total_tokens": 30 + n} for n in (1, 2)]
    reply = stream(*(delta(content="x") | {"usage": usage} for usage in totals))
    assert (reply.input_tokens, reply.output_tokens) == (10, 22)


@settings(max_examples=150, derandomize=True, deadline=None, database=None)
@given(
    words=st.lists(st.text(max_size=5), max_size=4),
    arguments=st.lists(st.dictionaries(st.text(max_size=3), st.text(max_size=3)), max_size=2),
    newline=st.sampled_from(["\n", "\r\n"]),
    indent=st.sampled_from([None, 1]),
    ending=st.sampled_from(["", "data: [DONE]", "data:[DONE]\n\n"]),
    cuts=st.lists(st.floats(0, 1), max_size=30),
)
def test_any_chunking_gives_the_same_reply(words, arguments, newline, indent, ending, cuts):
    texts = [json.dumps(each, ensure_ascii=False) for each in arguments]
    chunks = [delta(content=word) for word in words]
    for index, text in enumerate(texts):
        chunks += [piece("f", text[:3], index=index, id="c"), piece(None, text[3:], index=index)]
    lines = []
    for chunk in [*chunks, delta("stop")]:
        data = json.dumps(chunk, ensure_ascii=False, indent=indent)
        lines += [": still here", "event: chunk", *(f"data: {x}" for x in data.split("\n")), ""]
    body = (newline.join(lines) + newline + ending).encode()
    places = sorted(int(cut * len(body)) for cut in cuts)

    reply = read(*(body[a:b] for a, b in zip([0, *places], [*places, None], strict=True)))

    assert reply == read(body) == read(*(bytes([byte]) for byte in body))
    assert (reply.text, [each["arguments"] for each in reply.calls]) == ("".join(words), texts)


ODD = st.sampled_from(
    [None, 0, -1, 2**70, "", "a", "\x00\ud83d", "stop", [], [None], [{}], {"a": 1}]
)


def shaped(**fields):
    """An object with any of these fields, each as expected or now and then not."""
    return st.fixed_dictionaries(
        {}, optional={k: st.one_of(v, v, v, ODD) for k, v in fields.items()}
    )


PIECES = shaped(index=st.integers(0, 1), id=ODD, function=shaped(name=ODD, arguments=ODD))
DELTAS = shaped(
    content=st.text(max_size=2) | st.lists(shaped(type=st.just("text"), text=ODD), max_size=2),
    tool_calls=st.lists(PIECES, max_size=3),
    reasoning_details=st.lists(shaped(type=st.just("reasoning.text"), text=ODD), max_size=2),
)
CHUNKS = st.one_of(
    DELTAS.map(lambda fields: delta(**fields) if isinstance(fields, dict) else fields),
    shaped(choices=st.lists(shaped(message=DELTAS, error=ODD)), usage=shaped(total_tokens=ODD)),
)


@settings(max_examples=200)
@given(st.lists(CHUNKS, max_size=4), st.just(b"") | st.binary(max_size=4), st.floats(0, 1))
def test_any_stream_gives_a_reply_or_a_model_error(chunks, damage, place):
    body = events(*chunks, delta("stop"), "[DONE]").body
    at = int(place * len(body))
    with suppress(ModelError):
        reply = read(body[:at] + damage + body[at:])
        assert len({each["id"] for each in reply.calls}) == len(reply.calls)
        assert all(each["id"] and each["arguments"] for each in reply.calls)


@given(st.integers(0, 400))
def test_a_stream_that_is_cut_short_never_gives_part_of_a_reply(kept):
    body = events(piece("pay", '{"n": 1', index=0), piece(None, "00}", index=0), delta("stop")).body
    if kept >= len(body.rstrip()):
        assert read(body[:kept]).calls[0]["arguments"] == '{"n": 100}'
    else:
        with pytest.raises(ModelError):
            read(body[:kept])
