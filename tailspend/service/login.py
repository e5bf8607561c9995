"""`/login`: a browser trades the token for a cookie, once."""

import re
import time
from pathlib import Path

from jinja2 import Template
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from tailspend.service.access import LOGIN_SECONDS, Access
from tailspend.service.guard import COOKIE

MAX_FORM_BYTES = 16 * 1024  # anyone may send this form
PAGE = Template(Path(__file__).with_name("login.j2").read_text(encoding="utf-8"), autoescape=True)
# Browsers take `//name` and `/\name` for another site, and skip tabs and line breaks.
OWN_PATH = re.compile(r"/(?![/\\])[^\x00-\x1f]*")


async def login(request: Request) -> Response:
    access: Access = request.app.state.access
    wanted = request.query_params.get("next", "")
    onward = RedirectResponse(wanted if OWN_PATH.fullmatch(wanted) else "/", 303)
    if not access.token:
        return onward
    if request.method != "POST":
        return HTMLResponse(PAGE.render())
    async with request.form(max_files=0) as form:
        given = str(form.get("token", "")).strip()
    if not access.is_token(given):
        page = PAGE.render(is_refused=True, is_send_token=access.is_send_token(given))
        return HTMLResponse(page, 401)
    is_tls = request.state.origin.startswith("https:")  # as the browser sees it, whatever the proxy
    cookie = access.new_login(time.time())
    onward.set_cookie(COOKIE, cookie, LOGIN_SECONDS, secure=is_tls, httponly=True, samesite="lax")
    return onward
