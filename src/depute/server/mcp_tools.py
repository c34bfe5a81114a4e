"""Published workflows as the tools of an MCP server. Importing this imports the SDK."""

from importlib.metadata import version
from typing import Any

import mcp_types as types
from mcp.server import Server
from mcp.server.context import ServerRequestContext
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.requests import Request

from depute.app.narration import BREAK, final_text
from depute.app.outward import error_for
from depute.app.requests import RunRequest, parse
from depute.app.workspace import Workspace
from depute.core.errors import DeputeError
from depute.core.schemas import Declared, Form
from depute.core.values import Json, plain, to_json
from depute.core.workflow import Workflow
from depute.engine.watching import Held
from depute.nodes._results import answer_of
from depute.server.context import stated_context
from depute.server.guard import MAX_BODY_BYTES

Context = ServerRequestContext[Any, Any]

MESSAGE = Form({"message": Declared(type="string", description="What to ask of it.")})


def manager_for(workspace: Workspace) -> StreamableHTTPSessionManager:
    async def list_tools(context: Context, params: object) -> types.ListToolsResult:
        assert context.request
        found = await workspace.gate.all_published(context.request.user)
        return types.ListToolsResult(tools=[_tool(workflow) for workflow, _ in found])

    async def call_tool(
        context: Context, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        assert context.request
        try:
            text = await _run(workspace, context.request, call.name, call.arguments or {})
        except DeputeError as error:
            return _result(str(error_for(context.request.user, error)), is_error=True)
        return _result(text, is_error=False)

    server = Server(
        "depute",
        version=version("depute"),
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        get_tool_input_schema=lambda name: None,  # or the SDK lists every tool on each call
    )
    server.middleware.clear()  # it only makes spans, and a run has a trace of its own
    return StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
    )


def _tool(workflow: Workflow) -> types.Tool:
    return types.Tool(
        name=workflow.id,
        title=workflow.name,
        description=workflow.header.description or f'Runs the workflow "{workflow.name}".',
        input_schema=(workflow.form or MESSAGE).schema,
    )


async def _run(workspace: Workspace, request: Request, id: str, arguments: Json) -> str:
    who = request.user
    workflow = await workspace.gate.published(who, id)
    try:
        asked = {"input": arguments} if workflow.form else MESSAGE.conform(arguments)
    except ValueError as error:
        raise DeputeError(f'The input does not fit "{workflow.name}". {error}') from None
    wanted = parse(RunRequest, asked | {"ctx": stated_context(request.headers)})
    ticket = await workspace.gate.start(who, id, wanted)
    # An error would invite the calling model to start it a second time.
    going_on = f"This is still under way, so do not ask for it again.{BREAK}Run: {ticket.run}"
    try:
        fixed = await workspace.gate.workflow_of(ticket.run)
        run = await workspace.runs.result(ticket)
    except Held:
        return going_on
    if run.status == "running":  # the server is restarting
        return going_on
    text = final_text(who, run)
    if who.is_staff and run.status == "completed":  # a caller may not see variables
        answer = answer_of(fixed, run)
        return answer if isinstance(answer, str) else to_json(answer)
    return text or to_json({"exit_reason": run.exit_reason})


def _result(text: str, *, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=plain(text))], is_error=is_error)
