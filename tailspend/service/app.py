"""The API and the dashboard as one ASGI app, behind the guard."""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Literal

from fastapi import APIRouter, FastAPI, HTTPException, Request, Security
from fastapi.security import HTTPBearer
from fastapi_offline import FastAPIOffline
from starlette.types import ASGIApp, Receive, Scope, Send

from tailspend.dashboard.app import create as create_dashboard
from tailspend.ingest.options import MIB
from tailspend.service import login, otlp, reports, uploads
from tailspend.service.access import Access
from tailspend.service.answers import Answers
from tailspend.service.backend import Service
from tailspend.service.body_limit import limited
from tailspend.service.failures import documented, handle_failures
from tailspend.service.guard import Guard
from tailspend.service.otlp_body import MAX_EXPORT_BYTES
from tailspend.service.watcher import Watcher

API_ROOTS = ("api", "v1", "healthz", "login")
DESCRIPTION = """Each report is the object that its command prints with `--json`.
Money is in US dollars, shares run from 0 to 1, and what is unknown is null.
`count` is the number of all rows, whatever `limit` and `offset` list."""


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


def create(service: Service, watcher: Watcher, access: Access) -> ASGIApp:
    dashboard = create_dashboard(service)
    api = _api(lifespan=dashboard.lifespan())
    api.state.service, api.state.answers = service, Answers(service)
    api.state.watcher, api.state.access = watcher, access

    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            receive = limited(scope, receive, *_body_limit(service, scope["path"]))
        # Not a mount: the dashboard answers any path with its page, even a misspelt report's.
        is_api = scope["type"] == "lifespan" or scope["path"][1:].partition("/")[0] in API_ROOTS
        await (api if is_api else dashboard)(scope, receive, send)

    return Guard(route, access)


def _api(lifespan: object) -> FastAPI:
    api = FastAPIOffline(
        title="tailspend",
        version=version("tailspend"),
        description=DESCRIPTION,
        lifespan=lifespan,
        docs_url="/api/docs",
        redoc_url=None,
        openapi_url="/api/openapi.json",
        static_url="/api/static",
        swagger_ui_parameters={"validatorUrl": None, "tryItOutEnabled": True},
        generate_unique_id_function=lambda route: route.name,
        redirect_slashes=False,
    )
    # This only documents the token. The guard checks it.
    token = Security(HTTPBearer(scheme_name="Token", auto_error=False))
    guarded = APIRouter(dependencies=[token], responses=documented(400, 401, 403, 503))
    for module in (reports, uploads, otlp):
        guarded.include_router(module.router)
    api.include_router(guarded)
    api.get("/healthz", tags=["Service"], responses=documented(403, 503))(get_health)
    api.add_route("/login", login.login, ["GET", "POST"], include_in_schema=False)
    handle_failures(api)
    return api


async def get_health(request: Request) -> Health:
    """Whether the service answers and its latest load worked. It needs no token."""
    if request.app.state.watcher.attempt.failure:
        raise HTTPException(503, "Loading fails. The service's log has the reason.")
    return Health("ok")


def _body_limit(service: Service, path: str) -> tuple[int, str]:
    most = service.workspace.settings.service.max_body_mib * MIB
    if path == "/login":
        return login.MAX_FORM_BYTES, ""
    if path.startswith("/v1/"):
        return min(most, MAX_EXPORT_BYTES), "Send smaller batches."
    return most, "Compress or split the file, or raise max_body_mib under [service]."
