"""HTTP routes: they parse, call the workspace and format."""
