"""Commands: they parse, call the workspace and format."""
