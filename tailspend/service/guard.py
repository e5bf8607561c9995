"""The one check before every request: API, pages, downloads and the WebSocket alike."""

import time
from urllib.parse import urlencode

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tailspend.service.access import Access
from tailspend.service.failures import failure

COOKIE = "tailspend_login"
OPEN_PATHS = ("/healthz", "/login")
SEND_PATHS = ("/api/files", "/v1/logs", "/v1/traces")
PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip")
SAFETY_HEADERS = {
    # Streamlit and Vega need inline and evaluated code. No page can load from anywhere else.
    "content-security-policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "form-action 'self'; frame-ancestors 'self'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "cache-control": "no-store",
}


class Guard:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self.app, self.access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)

        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in SAFETY_HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        request = HTTPConnection(scope)
        refusal = self._foreign(request) or self._unauthorised(request)
        if refusal and scope["type"] == "websocket":
            return await send({"type": "websocket.close", "code": 1008})
        request.state.origin = request.headers.get("origin", "")
        # Behind a proxy Streamlit would take our own Origin for a stranger's, and ask the internet.
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"origin"]
        return await (refusal or self.app)(scope, receive, send_safely)

    def _foreign(self, request: HTTPConnection) -> Response | None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        is_proxied = any(name in request.headers for name in PROXY_HEADERS)
        if not self.access.knows_host(host) or (is_proxied and not self.access.token):
            return failure(
                403,
                "The service does not answer under this name, or through this proxy. "
                "To share it, set TAILSPEND_TOKEN, and TAILSPEND_PUBLIC_URL to its address.",
            )
        if origin is not None and not self.access.knows_origin(origin, host):
            return failure(403, "The service does not answer other sites' pages.")
        return None

    def _unauthorised(self, request: HTTPConnection) -> Response | None:
        access, path, method = self.access, request.scope["path"], request.scope.get("method")
        if not access.token or path in OPEN_PATHS:
            return None
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        given = given.strip() if scheme.lower() == "bearer" else ""
        if access.is_token(given) or access.is_login(request.cookies.get(COOKIE, ""), time.time()):
            return None
        if access.is_send_token(given):
            is_sending = method == "POST" and path in SEND_PATHS
            return (
                None if is_sending else failure(403, "This token can send usage, but not read it.")
            )
        if method == "GET" and "text/html" in request.headers.get("accept", ""):
            query = request.scope["query_string"].decode("latin-1")
            wanted = urlencode({"next": f"{path}?{query}" if query else path})
            return RedirectResponse(f"/login?{wanted}", 303)
        refusal = failure(401, 'Send the service\'s token, as "Authorization: Bearer TOKEN".')
        refusal.headers["www-authenticate"] = "Bearer"
        return refusal
