"""`Workspace`, the one facade that every interface uses."""
