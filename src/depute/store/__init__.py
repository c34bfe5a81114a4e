"""The database: journal, versions, conversations, tasks and keys."""
