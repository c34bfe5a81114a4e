"""Every route, with every role."""

import re
from types import SimpleNamespace

from depute.server import shop
from depute.server.rules import RULES
from tests.support.files import end, flow
from tests.support.hosting import hosting

CONVERSATION = "/api/workflows/{id}/conversations/{name}"
BROWSER = {
    "POST /api/workflows/{id}/runs",
    "GET /api/runs/{id}",
    "GET /api/runs/{id}/events",
    f"GET {CONVERSATION}",
    f"GET {CONVERSATION}/events",
}
EVERY_KEY = {"GET /api/me", "GET /openapi.json"}
CALLER = {
    *BROWSER,
    *EVERY_KEY,
    "GET /api/runs",
    "POST /api/runs/{id}/cancel",
    f"DELETE {CONVERSATION}",
    "POST /api/workflows/{id}/tokens",
}


def expected(role, route):
    """Said here in other words than the table's, so that a slip in either is caught."""
    path = route.partition(" ")[2]
    if not path.startswith(("/api/", "/v1/", "/mcp", "/openapi")):
        return route.startswith("GET ") or route == "POST /shop/token"
    return {
        None: False,
        "admin": True,
        "builder": not path.startswith(("/api/settings", "/api/keys", "/api/tasks")),
        "operator": path.startswith("/api/tasks") or route in EVERY_KEY,
        "caller": path.startswith(("/v1/", "/mcp")) or route in CALLER,
        "browser": route in BROWSER,
    }[role]


def routes_of(app):
    methods = ((r.path, getattr(r, "methods", ["GET"])) for r in app.routes)
    return {f"{method} {path}" for path, each in methods for method in each if method != "HEAD"}


async def holders(host):
    found = {role: await host.key(role) for role in ("admin", "builder", "operator", "caller")}
    return found | {None: host.holding(None), "browser": await host.token(host.admin, "front")}


async def test_every_route_has_a_rule_and_holds_every_role_to_it(build):
    async with hosting(await build(front=flow(e=end("Hello"))), shop) as host:
        routes = routes_of(host.app)
        assert routes - RULES.keys() == set(), "Give these a line in server/rules.py."
        assert RULES.keys() - routes == set(), "These rules have no route."
        for role, holder in (await holders(host)).items():
            for route in sorted(routes):
                method, path = re.sub(r"{.*?}", "1", route).replace("/assets", "/assets/a").split()
                status = await holder.status(method, path, {} if method != "GET" else None)
                if expected(role, route):
                    assert status not in (401, 403, 405), (role, route)
                else:
                    assert status == (403 if role else 401), (role, route)


async def test_a_route_with_no_rule_is_for_admins_alone(build):
    def add_routes(router, workspace):
        router.add_api_route("/api/new", lambda: {})
        router.add_api_route("/elsewhere", lambda: {})

    workspace = await build(front=flow(e=end("Hello")))
    async with hosting(workspace, SimpleNamespace(add_routes=add_routes)) as host:
        for role, holder in (await holders(host)).items():
            for path in ("/api/new", "/elsewhere"):
                assert await holder.status("GET", path) == {"admin": 200, None: 401}.get(role, 403)
