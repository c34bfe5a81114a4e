"""tasks."""

from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from depute.cli.common import AsJson, Folder, pairs, print_json, printable, tell, with_workspace
from depute.cli.running import choose_who_goes_on, finish_jobs, report
from depute.cli.tables import Limit, print_table, when

if TYPE_CHECKING:
    from depute.app.workspace import Workspace
    from depute.core.records import Task


def tasks(
    task: Annotated[str | None, typer.Argument(help="Show or answer this task.")] = None,
    decision: Annotated[
        str | None, typer.Argument(help="approve, reject, done, retry or fail.")
    ] = None,
    reply: Annotated[str, typer.Option(help="The answer, or the reason.")] = "",
    value: Annotated[list[str] | None, typer.Option(metavar="K=V", help="For a form.")] = None,
    limit: Limit = 50,
    workspace: Folder = None,
    as_json: AsJson = False,
) -> None:
    """List the open tasks, or show or answer one."""
    import getpass

    async def one(opened: "Workspace") -> None:
        if decision is None:
            return _show_task(await opened.tasks.get(str(task)), as_json)
        served = choose_who_goes_on(opened)
        answered = await opened.answer(
            str(task), cast(Any, decision), reply, pairs(value, "--value"), getpass.getuser()
        )
        _show_task(answered, as_json)
        await finish_jobs(opened, answered.run)
        if not served and not as_json:
            report((await opened.runs.tree(answered.run))[0])
        return None

    if task and task != "list":
        return with_workspace(workspace, one)
    page = with_workspace(workspace, lambda opened: opened.tasks.search(limit=limit))
    if as_json:
        return print_json(page)
    rows = [(t.id, when(t.created_at), t.kind, t.team, t.workflow, _gist(t)) for t in page.items]
    print_table(("Task", "Opened", "Kind", "Team", "Workflow", "About"), rows, "No open tasks.")
    return tell("There are more. Raise --limit to see them.") if page.next else None


def _gist(task: "Task") -> str:
    """With the payload, since one tool's tasks all have one title."""
    from depute.core.values import as_text

    payload = task.data.get("payload", {})
    fields = ", ".join(f"{name} {as_text(value)}" for name, value in payload.items())
    return f"{task.data['tool']}: {fields}" if fields else task.title


def _show_task(task: "Task", as_json: bool) -> None:
    from depute.app.inbox import DECISIONS
    from depute.core.values import as_text

    if as_json:
        return print_json(task)
    if task.answer:
        return tell(f"{task.title}: {task.answer['decision']} ({task.answered_by or 'nobody'})")
    lines = [f"{task.title} ({task.kind}, {task.status}, run {task.run})"]
    lines += [f"  {name}: {as_text(value)}" for name, value in task.data.items()]
    lines += [f"  {message['role']}> {message['content']}" for message in task.messages]
    if task.status == "open":
        lines.append(f"Answer with: depute tasks {task.id} {'|'.join(DECISIONS[task.kind])}")
    return print(printable("\n".join(lines)))
