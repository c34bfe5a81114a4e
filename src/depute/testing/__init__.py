"""For tests of workspaces: a scripted model, to run everything else for real."""

from depute.testing.scripted import ScriptedModel, call

__all__ = ["ScriptedModel", "call"]
