from collections.abc import Iterator
from typing import Literal

from pydantic import Field, PositiveInt

from depute.core.errors import suggest
from depute.core.node import Finding, Node
from depute.core.workflow import Catalog, Workflow


class ModelChoice(Node):
    """Chooses an agent's model, and its settings."""

    type: Literal["model"] = "model"
    use: str = "default"
    """A name under `models` in depute.yaml."""
    temperature: float | None = Field(None, ge=0, le=2)
    max_tokens: PositiveInt | None = None

    label = "AI Model"
    group = "Agent"
    role = "model"

    def check(self, workflow: Workflow, catalog: Catalog) -> Iterator[Finding]:
        if self.use not in (models := catalog.config.models):
            message = f'depute.yaml has no model "{self.use}". {suggest(self.use, models)}'
            yield Finding(("use",), message)
