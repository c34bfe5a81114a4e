"""The three things that a local model is asked: which tool, with what arguments, what reply.

A small model that is asked all three at once calls tools at random, and its chat template may drop
`tools` altogether. So each is a short request in plain text, with a grammar where one helps. What
never changes comes first in each, for the engine's prefix cache.
"""

import json
import re
from collections.abc import Iterable, Sequence
from typing import Any

from depute.core.chat import Message, ModelRequest, ToolSpec

NO_TOOL = "none"
LONGEST_EXCERPT = 400  # characters of a result or an earlier message that the choice may see

# Worked examples teach the choice, and that asking about a thing is not asking for it. Their tools
# are made up, and the grammar never lets the model pick one.
_PRACTICE_TOOLS = {
    "renew_loan": "Use when the user wants to keep a library book for longer.",
    "ask_librarian": "Use when the user asks a question about their library books, loans or fines.",
}
_PRACTICE = [
    ("Message: Which books do I have out?", "ask_librarian"),
    ("Message: Hi there", NO_TOOL),
    ("Message: I need another week with Emma, please", "renew_loan"),
    ("Message: Is the atlas due back soon?", "ask_librarian"),
    ("Message: Thanks, have a nice day", NO_TOOL),
    ("Message: Can you renew Dune for me?", "renew_loan"),
    ("Message: How are you today?", NO_TOOL),
    ("Message: I think my fine is wrong", "ask_librarian"),
]
_PRACTICE_AFTER_A_CALL = [
    ("Message: Renew Kim\nDone so far: renew_loan gave: now due on 4 May", NO_TOOL),
    ("Message: Do I owe a fine?\nDone so far: ask_librarian gave: nothing is owed", NO_TOOL),
]
# Fixed spacing, or a weak model may write white space until its tokens run out.
_JSON_STYLE = {
    "whitespace_flexible": False,
    "item_separator": ", ",
    "key_separator": ": ",
    "lenient": True,
}

Prompt = dict[str, Any]
Turn = tuple[str, str]


def labelled(tools: Sequence[ToolSpec]) -> dict[str, ToolSpec]:
    """The tools by the word that chooses each: its name, unless that means no tool."""
    return {f"{NO_TOOL}.tool" if tool.name == NO_TOOL else tool.name: tool for tool in tools}


def choice_prompt(request: ModelRequest) -> Prompt:
    tools = labelled(request.tools)
    menu = {
        **_PRACTICE_TOOLS,
        **{label: tool.description for label, tool in tools.items()},
        NO_TOOL: "No tool fits: greetings, thanks, small talk, general knowledge.",
    }
    task = "You route each message to the tool that fits it. Answer with the tool's name only."
    turns = [("system", _paragraphs(request.system, task, f"Tools:\n{_bullets(menu.items())}"))]
    after_a_call = _PRACTICE_AFTER_A_CALL if request.messages[-1].answers else []
    for question, answer in _PRACTICE + after_a_call:
        turns += [("user", question), ("assistant", answer)]
    turns.append(("user", _situation(request.messages)))
    grammar = "|".join(map(re.escape, [*tools, NO_TOOL]))
    return {"messages": _chat(turns), "grammar_type": "regex", "grammar": grammar}


def arguments_prompt(request: ModelRequest, tool: ToolSpec) -> Prompt:
    fields = [(name, _describe(schema)) for name, schema in tool.parameters["properties"].items()]
    task = (
        f"Write the arguments for the tool {tool.name} as JSON. Copy values exactly.\n"
        f"{tool.description}\n{_bullets(fields)}"
    )
    turns = [("system", _paragraphs(request.system, task)), *_transcript(request.messages)]
    schema = {"type": "object", "additionalProperties": False, **tool.parameters}
    grammar = json.dumps({**schema, "x-guidance": _JSON_STYLE})
    return {"messages": _chat(turns), "grammar_type": "json_schema", "grammar": grammar}


def reply_prompt(request: ModelRequest) -> Prompt:
    turns = [("system", request.system), *_transcript(request.messages)]
    if request.messages[-1].answers:
        turns.append(("user", "Now tell me the outcome."))
    return {"messages": _chat(turns)}


def this_turn(messages: Sequence[Message]) -> Sequence[Message]:
    """The user's latest message and all that came after it."""
    start = max((n for n, message in enumerate(messages) if message.role == "user"), default=0)
    return messages[start:]


def _situation(messages: Sequence[Message]) -> str:
    turn = this_turn(messages)
    earlier = [m for m in messages[: -len(turn)] if m.role != "tool" and m.content][-2:]
    lines = [f"Earlier, the {m.role} said: {m.content[:LONGEST_EXCERPT]}" for m in earlier]
    lines.append(f"Message: {turn[0].content}")
    lines += [
        f"Done so far: {m.answers['name']} gave: {m.content[:LONGEST_EXCERPT]}"
        for m in turn
        if m.answers
    ]
    return "\n".join(lines)


def _transcript(messages: Sequence[Message]) -> Iterable[Turn]:
    for message in messages:
        if call := message.answers:
            yield "assistant", f"I am calling {call['name']}({call['arguments']})."
            yield "user", f"The call returned: {message.content}"
        else:
            yield message.role, message.content


def _chat(turns: Iterable[Turn]) -> list[dict[str, str]]:
    """Joins neighbours of one role, because many chat templates insist that roles alternate."""
    chat: list[dict[str, str]] = []
    for role, content in turns:
        if chat and chat[-1]["role"] == role:
            chat[-1]["content"] = _paragraphs(chat[-1]["content"], content)
        elif content:
            chat.append({"role": role, "content": content})
    return chat


def _describe(schema: dict[str, Any]) -> str:
    shape = {key: value for key, value in schema.items() if key not in ("description", "title")}
    return f"{schema.get('description', '')} {json.dumps(shape, ensure_ascii=False)}".strip()


def _bullets(items: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"- {name}: {text}" for name, text in items)


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(text for text in texts if text)
