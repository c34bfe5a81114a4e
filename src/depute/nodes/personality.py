from typing import Literal

from depute.core.node import Node


class Personality(Node):
    """Adds a persona, a tone and a language to an agent's system prompt."""

    type: Literal["personality"] = "personality"
    persona: str = ""
    tone: str = ""
    language: str = ""

    label = "Personality"
    group = "Agent"
    role = "personality"

    def prompt(self) -> str:
        parts = {"Persona": self.persona, "Tone": self.tone, "Reply in": self.language}
        return "\n".join(f"{label}: {text}" for label, text in parts.items() if text)
