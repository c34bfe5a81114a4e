from typing import Literal

from depute.core.node import Required
from depute.nodes._delegation import Delegation


class Action(Delegation):
    """Runs another workflow as one tool. You choose what the model may fill in."""

    type: Literal["action"] = "action"
    name: Required
    """What the model calls it."""
    description: Required
    """Tells the model when to use it. At most 500 characters."""

    label = "Action"
    shows_unmapped = False
