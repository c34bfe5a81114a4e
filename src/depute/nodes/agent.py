"""The agent: a model calling tools in a loop until it replies."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any, Literal

from pydantic import Field, PositiveFloat, PositiveInt

from depute.core.chat import Message, ModelRequest, ToolCall
from depute.core.context import RunContext, TaskRequest, succeeded
from depute.core.errors import StepError
from depute.core.mapping import Signature
from depute.core.node import NEXT, ON_ERROR, FallibleNode, Finding, Names, Port
from depute.core.records import Step
from depute.core.schemas import Declared, Form
from depute.core.templates import Template, render_text
from depute.core.values import Json, to_json
from depute.core.workflow import Catalog, Workflow
from depute.core.yamlfile import Path
from depute.nodes._call import Call, Offer, result_of
from depute.nodes._toolbox import Answered, Toolbox
from depute.nodes.model import ModelChoice
from depute.nodes.operator import QUESTION, Operator
from depute.nodes.personality import Personality

_DEFAULT_MODEL = ModelChoice.model_construct()


class Agent(FallibleNode):
    """A model that calls tools in a loop until it replies."""

    type: Literal["agent"] = "agent"
    instructions: Template = ""
    """The system prompt."""
    prompt: Template | None = None
    """The user message. The default is the run's message, then its input as JSON."""
    max_steps: PositiveInt = 20
    """Model calls allowed before the run fails."""
    outputs: dict[str, Declared] = Field(default_factory=dict)
    """Values that the agent must fill in. They land in `vars`."""
    ask: bool = False
    """It may put a question to the user, and wait for the answer."""
    ask_timeout: PositiveFloat | None = None
    """Seconds to wait for that answer."""
    tools: Names = Field(default_factory=list)
    model: str | None = None
    personality: str | None = None
    operator: str | None = None
    next: str | None = None

    label = "AI Agent"
    ports = (
        NEXT,
        ON_ERROR,
        Port("personality", "Personality", ("personality",)),
        Port("model", "AI Model", ("model",)),
        Port("operator", "Operator", ("operator",)),
        Port("tools", "Action", ("tool",), many=True),
    )

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        if self.model is None and "default" not in catalog.config.models:
            message = 'This agent has no model. Add "default" under "models" in depute.yaml.'
            yield Finding(("model",), message)

    def templates(self) -> Iterator[tuple[Path, str]]:
        yield ("instructions",), self.instructions
        yield ("prompt",), self.prompt or ""

    async def visit(self, run: RunContext, key: str) -> str | None:
        run.speaker = self.id
        loop = _Loop(self, run, key)
        step = await run.step(key, {"node": self.id, "kind": "agent"}, loop.run_out, reenter=True)
        run.reply = succeeded(step)["output"] or None
        outputs = loop.outputs or {}
        run.vars.update(outputs)
        run.steps[self.id] = outputs | {"reply": step["output"]}
        return self.next

    @cached_property
    def form(self) -> Form:
        return Form(self.outputs)


class _Loop:
    """One visit to an agent. Its prompt and tools stay fixed from start to end."""

    def __init__(self, agent: Agent, run: RunContext, key: str) -> None:
        self.agent = agent
        self.run = run
        self.key = key
        self.toolbox = Toolbox(run, agent.id)
        self.outputs: Json | None = None
        self.outputs_tool: str | None = None
        self.unworded: StepError | None = None  # why its prompts could not be rendered

    async def run_out(self, outcome: Step) -> None:
        await self._fill_toolbox()
        messages = self._opening()
        model, request = self._request(messages)
        for turn in range(self.agent.max_steps):
            key = f"{self.key}/{turn}"
            if self.unworded and "ok" not in (self.run.recorded(key) or ()):
                raise self.unworded
            reply = _usable(await self.run.ask_model(key, self.agent.id, model, request))
            text, calls = reply["output"], reply.get("calls", [])
            messages.append(Message("assistant", text, calls, reply.get("echo")))
            if calls:
                answers = await self._answer(key, calls)
                messages += [answered.message for answered in answers]
                if (direct := self._direct_reply(answers)) and not self._owes_outputs():
                    outcome["output"], outcome["spoken"] = direct, True
                    return
            elif not text.strip() and self.outputs is None:
                raise StepError("The model's reply was empty.", "empty_reply")
            elif self._owes_outputs():
                messages.append(Message("user", f"Call {self.outputs_tool} before you reply."))
            else:
                outcome["output"] = text
                return
        raise StepError(f"It had not replied after {self.agent.max_steps} steps.", "max_steps")

    async def _fill_toolbox(self) -> None:
        agent, run = self.agent, self.run
        await self.toolbox.add_nodes(agent.tools)
        if run.can_wait and isinstance(operator := self._slot(agent.operator), Operator):
            self.toolbox.add(operator.offer())
        if agent.ask and run.can_ask:
            signature = Signature("Ask the user a question and wait for the answer.", QUESTION)
            self.toolbox.add(Offer.built_in(agent.id, "ask_user", signature, self._ask_user))
        if agent.outputs and run.follow_up is None:
            signature = Signature(
                "Record your results. Call it before you reply.", agent.form.schema
            )
            offer = Offer.built_in(agent.id, "set_outputs", signature, _acknowledge)
            self.outputs_tool = self.toolbox.add(offer)

    def _slot(self, node_id: str | None) -> object:
        return self.run.workflow.nodes[node_id] if node_id else None

    def _render(self, template: str) -> str:
        """A failure waits for the next model call, so that a replay gets back to where it was."""
        try:
            return render_text(template, self.run.names())
        except StepError as error:
            self.unworded = self.unworded or error
            return ""

    def _opening(self) -> list[Message]:
        run, messages = self.run, list(self.run.history)
        # A child that shares the history finds the current message there already.
        asked = bool(messages) and messages[-1].role == "user"
        if run.follow_up is not None:
            prompt = run.follow_up
        elif self.agent.prompt is not None:
            prompt = self._render(self.agent.prompt)
        else:
            message = "" if asked and messages[-1].content == run.message else run.message
            prompt = "\n\n".join(filter(None, (message, to_json(run.input) if run.input else "")))
        if prompt.strip() or not asked:
            messages.append(Message("user", prompt if prompt.strip() else "Begin."))
        return messages

    def _request(self, messages: list[Message]) -> tuple[str, ModelRequest]:
        parts = [self._render(self.agent.instructions).strip()]
        if isinstance(personality := self._slot(self.agent.personality), Personality):
            parts.append(personality.prompt())
        system = "\n\n".join(filter(None, (*parts, *self.run.notes)))
        chosen = self._slot(self.agent.model)
        model = chosen if isinstance(chosen, ModelChoice) else _DEFAULT_MODEL
        tools = [offer.spec for offer in self.toolbox.offers.values()]
        return model.use, ModelRequest(system, messages, tools, model.temperature, model.max_tokens)

    async def _answer(self, key: str, calls: list[ToolCall]) -> list[Answered]:
        """All calls see the state as it is now. Their results are applied in the calls' order."""
        names = self.run.names()
        branches = [self.toolbox.answer(f"{key}.{n}", call, names) for n, call in enumerate(calls)]
        answers = await self.run.gather(branches)
        for step in (step for answered in answers for step in answered.steps):
            if step["node"] != self.agent.id:
                self.run.steps[step["node"]] = result_of(step)
            elif step["ok"] and step["name"] == self.outputs_tool:
                self.outputs = self.agent.form.conform(step["input"])
        return answers

    def _owes_outputs(self) -> bool:
        return self.outputs_tool is not None and self.outputs is None

    def _direct_reply(self, answers: list[Answered]) -> str | None:
        """Only if every call was direct and has a reply: any other result needs the model."""
        replies = []
        for answered in answers:
            step = answered.steps[0]
            direct = getattr(self.run.workflow.nodes[step["node"]], "direct", False)
            if answered.message.failed or not (direct and step["result"]["reply"]):
                return None
            replies.append(step["result"]["reply"])
        return "\n\n".join(replies)

    async def _ask_user(self, call: Call) -> Any:
        question = call.payload["question"]
        task = TaskRequest("ask", question, {"question": question}, None, self.agent.ask_timeout)
        answer = await self.run.wait(f"{call.key}/ask", self.agent.id, task)
        if answer["decision"] == "timeout":
            raise StepError("The user did not answer in time.")
        return answer["reply"]


async def _acknowledge(call: Call) -> str:
    return "Recorded. Now give your reply."


def _usable(reply: Step) -> Step:
    finish = succeeded(reply)["finish"]
    if finish == "length":
        raise StepError("The token limit cut the reply off. Raise max_tokens.", "token_limit")
    if finish == "refusal":
        raise StepError(f"The model refused to answer. {reply['output']}".strip(), "refused")
    return reply
