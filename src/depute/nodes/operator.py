from collections.abc import Iterator
from typing import Any, Literal

from pydantic import PositiveFloat

from depute.core.context import TaskRequest
from depute.core.errors import StepError
from depute.core.mapping import Signature
from depute.core.node import Node
from depute.core.templates import Template
from depute.core.yamlfile import Path
from depute.nodes._call import Call, Offer

QUESTION = {"properties": {"question": {"type": "string"}}, "required": ["question"]}


class Operator(Node):
    """Lets an agent put a question to a team of people, and wait for the answer."""

    type: Literal["operator"] = "operator"
    team: Template | None = None
    when: str = ""
    """Tells the model when to ask."""
    timeout: PositiveFloat | None = None
    """Seconds to wait for an answer."""

    label = "Operator"
    group = "Agent"
    role = "operator"

    def templates(self) -> Iterator[tuple[Path, str]]:
        yield ("team",), self.team or ""

    def offer(self) -> Offer:
        is_named = self.team and "{" not in self.team
        team = f"the {self.team} team" if is_named else "a human colleague"
        signature = Signature(f"Ask {team} and wait for the answer. {self.when}".strip(), QUESTION)
        return Offer.built_in(self.id, "ask_operator", signature, self._ask)

    async def _ask(self, call: Call) -> Any:
        question = call.payload["question"]
        task = TaskRequest("question", question, {"question": question}, self.team, self.timeout)
        answer = await call.run.wait(f"{call.key}/question", self.id, task)
        if answer["decision"] == "timeout":
            raise StepError("Nobody answered in time.")
        return answer["reply"]
