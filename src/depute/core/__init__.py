"""File formats, templates, checks and shared records. Nothing here does I/O."""
