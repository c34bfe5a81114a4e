from collections.abc import Iterator
from typing import Literal

from depute.core.node import Finding
from depute.core.workflow import Catalog, Workflow
from depute.nodes._delegation import Delegation


class RunAgent(Delegation):
    """Calls another agent, set up from that workflow's own description and inputs."""

    type: Literal["run_agent"] = "run_agent"
    name: str = "run_agent"
    """What the model calls it."""

    label = "Run AI Agent"
    shows_unmapped = True

    def target_findings(
        self, workflow: Workflow, target: Workflow, catalog: Catalog
    ) -> Iterator[Finding]:
        if target.has_agent or target.problems:
            yield from super().target_findings(workflow, target, catalog)
        else:
            message = f'"{target.name}" has no agent. Add one, or call it with an action.'
            yield Finding(("workflow",), message)
