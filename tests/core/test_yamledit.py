"""Edits change the lines that they must, and nothing else."""

import copy
import difflib
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import depute
from depute.core.errors import DeputeError
from depute.core.merge import merge, same
from depute.core.yamledit import rewrite
from depute.core.yamlfile import read_yaml
from depute.core.yamlwrite import dump

TEXT = """\
# Prices are in ₹ 😀
---
format: 1
name: 'Support'   # as customers see it
nodes:
    start: { type: trigger, next: agent }

    # The one that talks.
    agent:
        type: agent
        instructions: >-  # keep it short
            Be
            kind.
        tools:
        - refund  # money
        - lookup
        prompt:

    refund:
        type: "action"
        inputs: {order: {ai: The order}, n: {static: 1.10}}
    choose:
        branches:
          - name: a
            if: "{{ x }}"
# The end.
"""
EXAMPLES = sorted(Path(depute.__file__).parent.glob("examples/*/workflows/*.yaml"))
GONE = object()


def data_of(text):
    document = read_yaml(text, "f")
    assert not document.problems
    return document.data


def changed(text, path, value):
    data = holder = copy.deepcopy(data_of(text))
    *parents, last = [int(part) if part.isdigit() else part for part in path.split(".")]
    for part in parents:
        holder = holder[part]
    if value is GONE:
        del holder[last]
    else:
        holder[last] = value
    return rewrite(text, data)


def diff(before, after):
    lines = difflib.ndiff(before.splitlines(), after.splitlines())
    return [line[0] + line[2:].strip() for line in lines if line[0] in "+-"]


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("path", "value", "added", "removed"),
    [
        ("name", "It's me", ["name: 'It''s me'   # as customers see it"], 1),
        ("nodes.start.next", "a, b", ['start: { type: trigger, next: "a, b" }'], 1),
        ("nodes.start.next", GONE, ["start: { type: trigger }"], 1),
        ("nodes.refund.type", "sql", ['type: "sql"'], 1),
        ("nodes.refund.mode", "no", ['mode: "no"'], 0),
        ("nodes.agent.prompt", "One\nTwo", ["prompt: |-", "One", "Two"], 1),
        ("nodes.agent.instructions", "Be brief.", ["Be brief."], 2),
        ("nodes.agent.tools", ["refund", "lookup", "mail"], ["- mail"], 0),
        ("nodes.agent.tools.1", GONE, [], 1),
        ("nodes.choose.branches.0.next", "agent", ["next: agent"], 0),
        ("nodes.refund.inputs.order", GONE, ["inputs: {n: {static: 1.10}}"], 1),
        ("nodes.done", {"type": "end"}, ["done:", "type: end"], 0),
        ("layout", {"start": [0, 8]}, ["layout:", "start: [0, 8]"], 0),
    ],
)
def test_an_edit_is_a_small_diff(path, value, added, removed, ending):
    before = TEXT.replace("\n", ending)
    after = changed(before, path, value)
    lines = diff(before, after)
    assert [line[1:] for line in lines if line[0] == "+"] == added
    assert len(lines) - len(added) == removed
    assert after.count("\n") == after.count(ending)
    assert re.findall("#.*", after) == re.findall("#.*", before)


def test_a_renamed_key_keeps_its_place_and_all_inside_it():
    data = data_of(TEXT)
    data["nodes"] = {"voice" if id == "agent" else id: node for id, node in data["nodes"].items()}
    assert diff(TEXT, rewrite(TEXT, data)) == ["-agent:", "+voice:"]


def test_the_comment_above_a_removed_node_stays():
    assert "# The one that talks." in changed(TEXT, "nodes.agent", GONE)


def test_changing_an_anchored_value_leaves_its_aliases_as_they_were():
    text = "a: &shared {x: 1}\nb: *shared\n"
    assert data_of(rewrite(text, {"a": {"x": 2}, "b": {"x": 1}})) == {"a": {"x": 2}, "b": {"x": 1}}
    with pytest.raises(DeputeError, match="text editor"):
        rewrite(text, {"b": {"x": 1}})


@pytest.mark.parametrize("text", ["", "# Only this\n", "{}", "---\n", '{\n "a": 1\n}'])
def test_a_nearly_empty_file_takes_data(text):
    assert data_of(rewrite(text, {"a": 1, "b": {"c": [2]}})) == {"a": 1, "b": {"c": [2]}}


awkward = st.sampled_from([*"a #:-\n\t'\"{}[],&*!|>%@`?\\\r\x85\u2028é😀", "no", "1.0", "{{ x }}"])
texts = st.lists(awkward, max_size=6).map("".join) | st.text(max_size=8)
scalars = st.none() | st.booleans() | st.integers(-(10**15), 10**15) | st.just(0.25) | texts
values = st.recursive(
    scalars, lambda v: st.lists(v, max_size=3) | st.dictionaries(texts, v, max_size=3), max_leaves=6
)


@given(st.dictionaries(texts, values, min_size=1, max_size=3))
def test_what_is_written_reads_back(data):
    assert same(data_of(dump(data)), data)


@settings(max_examples=300)
@given(st.sampled_from([TEXT, *(path.read_text() for path in EXAMPLES)]), st.data())
def test_any_edits_can_be_written_and_keep_the_other_lines(text, drawn):
    for _ in range(3):
        document = read_yaml(text, "f")
        *parents, last = drawn.draw(st.sampled_from([path for path in document.lines if path]))
        data = holder = copy.deepcopy(document.data)
        for part in parents:
            holder = holder[part]
        match drawn.draw(st.sampled_from(["set", "remove", "add"])):
            case "set":
                holder[last] = drawn.draw(values)
            case "remove":
                del holder[last]
            case _ if isinstance(holder, list):
                holder.insert(last, drawn.draw(values))
            case _:
                holder[drawn.draw(texts)] = drawn.draw(values)
        after = rewrite(text, data)
        assert same(data_of(after), data)
        untouched = max(0, document.lines[tuple(parents)] - 2)
        assert after.split("\n")[:untouched] == text.split("\n")[:untouched]
        text = after


def test_merging_keeps_both_sides_and_names_a_clash():
    base = {"nodes": {"a": {"tools": ["x", "y"], "n": 1}}}
    mine = {"nodes": {"a": {"tools": ["x", "m"], "n": True}, "b": {"k": 1}}, "layout": {"a": [1]}}
    theirs = {
        "nodes": {"a": {"tools": ["x", "y", "t"], "n": 1}, "b": {"j": 2}},
        "layout": {"a": []},
    }
    clashes = []
    merged = merge(base, mine, theirs, clashes)
    assert same(merged["nodes"]["a"], {"tools": ["x", "t", "m"], "n": True})
    assert clashes == [("nodes", "b")]
