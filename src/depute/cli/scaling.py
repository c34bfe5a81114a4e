"""Commands for a workspace that has outgrown one machine."""

from depute.cli.common import AsJson, Folder, folder_of, print_json, run_async


def copy(workspace: Folder = None, json: AsJson = False) -> None:
    """Copy the SQLite file into the Postgres database that depute.yaml names, and check it."""
    from depute.app.storage import copy_to_postgres

    counts = run_async(copy_to_postgres(folder_of(workspace).absolute()))
    if json:
        print_json(counts)
    else:
        copied = ", ".join(f"{name} {count:,}" for name, count in counts.items())
        print(f"Copied, and every row checked: {copied}.")
