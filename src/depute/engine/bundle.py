"""The workflows that a tree is fixed to when it starts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from depute.core.errors import Problem
from depute.core.values import digest, to_json
from depute.core.workflow import Workflow


@dataclass(frozen=True, slots=True)
class Fixed:
    workflow: Workflow
    version: int | None  # None for a draft
    errors: tuple[Problem, ...] = ()  # a draft's; they refuse every call to it


def reference(workflow: str, pin: int | None) -> str:
    return f"{workflow}@{pin}" if pin else workflow


@dataclass(eq=False)
class Bundle:
    members: Mapping[str, Fixed]  # by reference

    @cached_property
    def manifest(self) -> str:
        return to_json(
            {
                name: {
                    "id": fixed.workflow.id,
                    "hash": fixed.workflow.hash,
                    "version": fixed.version,
                    "errors": fixed.errors,
                }
                for name, fixed in sorted(self.members.items())
            }
        )

    @cached_property
    def hash(self) -> str:
        return digest(self.manifest)

    def find(self, workflow: str, pin: int | None) -> Workflow | None:
        fixed = self.members.get(reference(workflow, pin))
        return fixed.workflow if fixed else None
