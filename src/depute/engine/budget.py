"""The limits that hold for a whole tree."""

from depute.core.config import Limits
from depute.core.records import Usage
from depute.engine.signals import Stop, TimeLimit


class Budget:
    def __init__(self, limits: Limits, usage: Usage) -> None:
        self.limits = limits
        self.usage = usage  # the root's, which the journal keeps up to date
        self.calls = 0

    def reserve_call(self) -> Stop | None:
        """Counted before sending, so that parallel calls cannot pass the limit together."""
        if self.calls >= self.limits.model_calls:
            return over("model_calls", self.limits.model_calls)
        self.calls += 1
        return None

    def time_limit(self) -> TimeLimit | None:
        seconds = self.limits.seconds
        return (seconds, over("seconds", seconds)) if seconds else None

    def passed(self) -> Stop | None:
        limits, usage = self.limits, self.usage
        if limits.tokens and usage["input_tokens"] + usage["output_tokens"] > limits.tokens:
            return over("tokens", limits.tokens)
        if limits.cost and (usage["cost"] or 0) > limits.cost:
            return over("cost", limits.cost)
        return None


def over(name: str, limit: float) -> Stop:
    message = f'The run reached its limit of {limit:g} for "{name}". Raise it in depute.yaml.'
    return Stop("failed", "budget", message)


def unpriced(model: str) -> str:
    return f'There is a cost limit, and the model "{model}" has no known price. Give it a "price".'
