"""The API and the dashboard as one ASGI app, behind the guard."""

from fastapi import FastAPI
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from tailspend.dashboard.app import create as create_dashboard
from tailspend.ingest.options import MIB
from tailspend.service.access import Access
from tailspend.service.backend import Service
from tailspend.service.guard import Guard
from tailspend.service.watcher import Watcher

API_ROOTS = ("api", "v1", "healthz", "login")


def create(service: Service, watcher: Watcher, access: Access) -> ASGIApp:
    dashboard = create_dashboard(service)
    api = FastAPI(lifespan=dashboard.lifespan(), docs_url=None, redoc_url=None)
    api.get("/healthz")(lambda: {"status": "ok"})

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        # Not a mount: the dashboard answers any path with its page, even a misspelt report's.
        is_api = scope["type"] == "lifespan" or scope["path"][1:].partition("/")[0] in API_ROOTS
        await (api if is_api else dashboard)(scope, receive, send)

    limit = service.workspace.settings.service.max_body_mib * MIB
    return Guard(RequestBodyLimitMiddleware(route, limit), access)
