"""What a load balancer and Prometheus ask."""

import time

from fastapi import APIRouter, Response

from depute.app.workspace import Workspace
from depute.core.errors import Unavailable
from depute.store import census, schema


def add_routes(router: APIRouter, workspace: Workspace) -> None:
    @router.get("/readyz", openapi_extra={"security": []})
    async def ready() -> dict[str, str]:
        """503 while the database is out of reach or holds runs back, or the server is stopping."""
        if workspace.engine.stopping:
            raise Unavailable("Depute is stopping.")
        if workspace.database.outage or not workspace.engine.presence.seen:
            raise Unavailable("The database cannot be used.")
        try:
            await workspace.database.read(schema.ping)
        except Unavailable:  # its text names hosts, and this route needs no key
            raise Unavailable("The database cannot be used.") from None
        return {"status": "ready"}

    @router.get("/api/metrics", response_class=Response)
    async def metrics() -> Response:
        """In Prometheus's text format. All but the process_ figures cover the whole workspace."""
        import prometheus_client as prometheus

        found = await workspace.database.read(census.take)
        registry = prometheus.CollectorRegistry()
        prometheus.ProcessCollector(registry=registry)
        waited = time.time() - found.oldest_queued if found.oldest_queued else 0
        for name, meaning, value in (
            ("runs_running", "Run trees that a process is advancing.", found.running),
            ("runs_queued", "Run trees that have work and no process.", found.queued),
            ("oldest_queued_seconds", "The age of the oldest queued tree.", waited),
            ("runs_failed_recently", "Failed runs begun in the last 5 minutes.", found.failed),
            ("runs_started_recently", "Runs begun in the last 5 minutes.", found.started),
            ("tasks_open", "Tasks that wait for a person.", found.tasks),
            ("tasks_uncertain", "Those about an effect whose outcome is unknown.", found.uncertain),
            ("webhooks_pending", "Webhooks that have not been taken.", found.webhooks),
        ):
            prometheus.Gauge(f"depute_{name}", meaning, registry=registry).set(value)
        text = prometheus.generate_latest(registry)
        return Response(text, media_type=prometheus.CONTENT_TYPE_PLAIN_0_0_4)
