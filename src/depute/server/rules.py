"""Who may use each route. An admin may use any, and nobody else one that is not listed.

Which runs, conversations and tasks a key then reaches is decided in `depute.app.gate`.
"""

from depute.server.studio import PAGES

ANYONE = frozenset({"anyone"})  # with no key
ADMIN = frozenset[str]()
BUILDER = frozenset({"builder"})
OPERATOR = frozenset({"operator"})
CALLER = frozenset({"caller"})
BROWSER = frozenset({"browser"})

START_RUN = "POST /api/workflows/{id}/runs"

# fmt: off
RULES = {
    START_RUN:                                              BUILDER | CALLER | BROWSER,
    "GET /api/runs":                                        BUILDER | CALLER,
    "GET /api/runs/{id}":                                   BUILDER | CALLER | BROWSER,
    "GET /api/runs/{id}/events":                            BUILDER | CALLER | BROWSER,
    "GET /api/runs/{id}/tree":                              BUILDER,
    "POST /api/runs/{id}/test":                             BUILDER,
    "POST /api/runs/{id}/cancel":                           BUILDER | CALLER,
    "GET /api/workflows/{id}/conversations/{name}":         BUILDER | CALLER | BROWSER,
    "GET /api/workflows/{id}/conversations/{name}/events":  BUILDER | CALLER | BROWSER,
    "DELETE /api/workflows/{id}/conversations/{name}":      BUILDER | CALLER,
    "POST /api/workflows/{id}/tokens":                      BUILDER | CALLER,

    "GET /v1/models":                                       BUILDER | CALLER,
    "GET /v1/models/{id}":                                  BUILDER | CALLER,
    "POST /v1/chat/completions":                            BUILDER | CALLER,
    "POST /mcp":                                            BUILDER | CALLER,

    "GET /api/tasks":                                       OPERATOR,
    "GET /api/tasks/{id}":                                  OPERATOR,
    "POST /api/tasks/{id}":                                 OPERATOR,

    "GET /api/metrics":                                     BUILDER,
    "GET /api/kinds":                                       BUILDER,
    "GET /api/workflows":                                   BUILDER,
    "POST /api/workflows":                                  BUILDER,
    "DELETE /api/workflows/{id}":                           BUILDER,
    "GET /api/workflows/{id}/draft":                        BUILDER,
    "PATCH /api/workflows/{id}/draft":                      BUILDER,
    "GET /api/workflows/{id}/draft/node":                   BUILDER,
    "GET /api/workflows/{id}/export":                       BUILDER,
    "GET /api/workflows/{id}/graphs/{hash}":                BUILDER,
    "GET /api/workflows/{id}/trial":                        BUILDER,
    "GET /api/workflows/{id}/used-by":                      BUILDER,
    "GET /api/workflows/{id}/versions":                     BUILDER,
    "GET /api/workflows/{id}/compare":                      BUILDER,
    "POST /api/workflows/{id}/versions/{number}/restore":   BUILDER,
    "POST /api/workflows/{id}/publish":                     BUILDER,
    "POST /api/workflows/{id}/publish/preview":             BUILDER,
    "POST /api/imports":                                    BUILDER,
    "POST /api/wiring/port":                                BUILDER,
    "POST /api/wiring/paste":                               BUILDER,

    "GET /api/settings":                                    ADMIN,
    "GET /api/settings/schema":                             ADMIN,
    "PUT /api/settings/{section}/{name}":                   ADMIN,
    "DELETE /api/settings/{section}/{name}":                ADMIN,
    "POST /api/settings/{section}/{name}/test":             ADMIN,
    "GET /api/keys":                                        ADMIN,
    "POST /api/keys":                                       ADMIN,
    "DELETE /api/keys/{id}":                                ADMIN,
    "POST /api/keys/{id}/rotate":                           ADMIN,

    "GET /api/me":                                          BUILDER | OPERATOR | CALLER,
    "GET /openapi.json":                                    BUILDER | OPERATOR | CALLER,

    "GET /readyz":                                          ANYONE,
    "GET /healthz":                                         ANYONE,
    "GET /schemas/workflow.json":                           ANYONE,
    "GET /schemas/depute.json":                             ANYONE,
    "GET /schemas/tests.json":                              ANYONE,
    "GET /widget.js":                                       ANYONE,
    "GET /assets":                                          ANYONE,
    **{f"GET {page}":                                       ANYONE for page in PAGES},

    # These exist only under "depute demo", where they stand in for a shop's own site.
    "GET /shop":                                            ANYONE,
    "POST /shop/token":                                     ANYONE,
}
# fmt: on
