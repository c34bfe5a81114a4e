"""For tests of workspaces: a scripted model, a sandbox to run it in, and `depute test` itself."""

from depute.core.chat import ModelReply, ModelRequest
from depute.testing.running import run_tests
from depute.testing.sandbox import Sandbox
from depute.testing.scripted import ScriptedModel, call

__all__ = ["ModelReply", "ModelRequest", "Sandbox", "ScriptedModel", "call", "run_tests"]
