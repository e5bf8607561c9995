"""Who gets an answer: tokens, logins, and foreign names and pages."""

import socket
import subprocess
import sys

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tailspend.ledger.errors import TailspendError
from tailspend.service.access import LOGIN_SECONDS, Access
from tailspend.service.options import ServiceOptions
from tests.conftest import encoded
from tests.logs import PLAIN_HEADER, assistant, plain_row, usage
from tests.serving import SEND_TOKEN, TOKEN, Server

PUBLIC_URL = "https://spend.example.com"
DASHBOARD_PATHS = (
    "/",
    "/session",
    "/media/a.csv",
    "/_stcore/health",
    "/_stcore/metrics",
    "/_stcore/host-config",
    "/_stcore/upload_file/a/b",
)
NEAR_MISSES = ("/healthz/", "/login/%2e%2e/api/tail", "//api/tail", "/api/openapi.json")


def with_personal_log(app):
    (log := app.home.path / ".claude/projects/p/s.jsonl").parent.mkdir(parents=True)
    log.write_bytes(encoded(assistant("a", usage(1), session="personal")))
    return app.home.path


@pytest.fixture(scope="module")
def shared(new_app):
    env = {"TAILSPEND_SEND_TOKEN": SEND_TOKEN, "TAILSPEND_PUBLIC_URL": PUBLIC_URL}
    with Server(with_personal_log(new_app()), token=TOKEN, env=env) as server:
        yield server


@pytest.fixture(scope="module")
def local(new_app):
    with Server(with_personal_log(new_app())) as server:
        yield server


@pytest.fixture
def stranger(shared):
    with httpx.Client(base_url=shared.url, timeout=120, trust_env=False) as client:
        yield client


def bearer(token):
    return {"authorization": f"Bearer {token}"}


def opens_websocket(server, headers, host=None):
    url = f"ws://{host or f'127.0.0.1:{server.port}'}/_stcore/stream"
    with socket.create_connection(("127.0.0.1", server.port)) as connection:
        try:
            with connect(url, sock=connection, additional_headers=headers, open_timeout=60):
                return True
        except InvalidStatus:
            return False


@pytest.mark.parametrize(
    ("headers", "status"), [({}, 401), (bearer(TOKEN[:-1]), 401), (bearer(SEND_TOKEN), 403)]
)
def test_only_the_token_reads_by_any_route(shared, stranger, headers, status):
    routes = shared.json("/api/openapi.json")["paths"].keys() - {"/healthz"}
    for path in (*routes, *DASHBOARD_PATHS, *NEAR_MISSES):
        for method in ("GET", "HEAD", "PUT", "OPTIONS", *["POST"] * (status == 401)):
            answer = stranger.request(method, shared.url + path, headers=headers)
            assert answer.status_code == status, (method, path)
    assert not opens_websocket(shared, headers)


def test_the_token_opens_the_pages_and_the_websocket(shared):
    assert shared.client.get("/").status_code == 200
    assert opens_websocket(shared, shared.headers)


def test_health_needs_no_token_and_tells_nothing_else(stranger):
    assert stranger.get("/healthz").json() == {"status": "ok"}


def test_the_send_token_sends(shared, stranger):
    stranger.headers.update(bearer(SEND_TOKEN))
    stranger.post("/api/files", content=PLAIN_HEADER + plain_row(0, "sent")).raise_for_status()
    for path in ("/v1/logs", "/v1/traces"):
        stranger.post(path, json={}).raise_for_status()
    assert "sent" in shared.client.get("/api/sessions").text


def test_a_browser_logs_in_once_and_lands_where_it_was_going(shared, stranger):
    form = stranger.get("/?model=a%20b", headers={"accept": "text/html"}, follow_redirects=True)
    assert 'type="password"' in form.text
    for wrong in ("", "é", SEND_TOKEN):
        assert stranger.post(form.url, data={"token": wrong}).status_code == 401
    assert not stranger.cookies
    answer = stranger.post(form.url, data={"token": f"{TOKEN} "})
    assert answer.headers["location"] == "/?model=a%20b"
    cookie = answer.headers["set-cookie"]
    assert "HttpOnly" in cookie and TOKEN not in cookie
    assert stranger.get("/api/tail").status_code == 200
    assert opens_websocket(shared, {"cookie": cookie.partition(";")[0]})


@pytest.mark.parametrize("wanted", ["//a.example", "/\\a.example", "/\t/a.example", PUBLIC_URL])
def test_a_login_leads_to_no_other_site(stranger, wanted):
    answer = stranger.post("/login", params={"next": wanted}, data={"token": TOKEN})
    assert answer.headers["location"] == "/"


def test_a_login_over_tls_stays_on_tls(stranger):
    answer = stranger.post("/login", data={"token": TOKEN}, headers={"origin": PUBLIC_URL})
    assert "Secure" in answer.headers["set-cookie"]


def test_a_stranger_cannot_send_a_large_form(stranger):
    assert stranger.post("/login", data={"token": "a" * 20_000}).status_code == 413


def test_a_login_ends_with_time_or_with_the_token():
    access = Access(TOKEN)
    cookie = access.new_login(now=1000)
    assert access.is_login(cookie, now=999 + LOGIN_SECONDS)
    assert not access.is_login(cookie, now=1000 + LOGIN_SECONDS)
    assert not access.is_login(f"9{cookie}", now=1000)
    assert not Access(SEND_TOKEN).is_login(cookie, now=1000)


@pytest.mark.parametrize("name", ["local", "shared"])
def test_a_foreign_host_or_origin_is_refused(request, name):
    server = request.getfixturevalue(name)
    for origin in ("http://other.example", "http://127.0.0.1:1", "null"):
        assert (
            server.client.post("/v1/logs", json={}, headers={"origin": origin}).status_code == 403
        )
        assert not opens_websocket(server, server.headers | {"origin": origin})
    assert server.client.get("/api/tail", headers={"host": "other.example"}).status_code == 403
    assert not opens_websocket(server, server.headers, host="other.example")
    assert opens_websocket(server, server.headers | {"origin": server.url})


def test_a_proxy_needs_a_token(local, shared):
    proxied = {"x-forwarded-for": "192.0.2.1"}
    assert local.client.get("/api/tail", headers=proxied).status_code == 403
    assert opens_websocket(shared, shared.headers | proxied | {"origin": PUBLIC_URL})


def test_only_a_service_that_nobody_else_can_reach_reads_personal_logs(local, shared):
    assert "personal" in local.client.get("/api/sessions").text
    assert "personal" not in shared.client.get("/api/sessions").text
    command = [sys.executable, "-m", "tailspend", "sessions", "--json"]
    assert b"personal" not in subprocess.check_output(command, env=shared.env)


@pytest.mark.parametrize(
    ("address", "url", "env", "reason"),
    [
        ("0.0.0.0", None, {}, "Listening on 0.0.0.0 needs TAILSPEND_TOKEN"),
        ("", None, {"TOKEN": " "}, "needs TAILSPEND_TOKEN"),
        ("127.0.0.1", PUBLIC_URL, {}, "A public URL needs TAILSPEND_TOKEN"),
        ("::1", None, {"SEND_TOKEN": TOKEN}, "A send-only token needs TAILSPEND_TOKEN"),
        ("::1", None, {"TOKEN": TOKEN, "SEND_TOKEN": TOKEN}, "must differ"),
        ("::1", None, {"TOKEN": "a" * 15}, "TAILSPEND_TOKEN needs at least 16 characters"),
        ("::1", None, {"TOKEN": TOKEN, "SEND_TOKEN": "short"}, "SEND_TOKEN needs at least 16"),
        ("::1", f"{PUBLIC_URL}/spend", {"TOKEN": TOKEN}, "with no path"),
    ],
)
def test_an_unsafe_set_up_does_not_start(monkeypatch, address, url, env, reason):
    for name, value in env.items():
        monkeypatch.setenv(f"TAILSPEND_{name}", value)
    with pytest.raises(TailspendError, match=reason):
        Access.from_environment(address, ServiceOptions(public_url=url))
