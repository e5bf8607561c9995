"""A real SMTP server and a real webhook receiver, on free ports of loopback."""

import csv
import email
import email.policy
import io
import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from tailspend.notify import send_now

PASSWORD = "correct-horse-battery"
SENDER, TEAM = "tailspend@example.com", "team@example.com"


class PostOffice:
    """Demands TLS and a login. `replies` are given to the next mails, in place of acceptance."""

    def __init__(self, app, security="starttls", name="127.0.0.1"):
        self.app, self.security, self.password = app, security, PASSWORD
        self.mails, self.offered, self.replies, self.unknown = [], [], [], set()
        self.on_mail = lambda: None
        authority = trustme.CA()
        authority.cert_pem.write_to_path(app.home.path / "ca.pem")
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        authority.issue_cert(name).configure_cert(self._tls)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self._controller = None
        self.configure()

    def configure(self, more="", *, top="", to=(TEAM,), ca_file="ca.pem"):
        self.app.configure(
            f'{top}\n[mail]\nhost = "127.0.0.1"\nport = {self.port}\nsecurity = "{self.security}"\n'
            f'sender = "{SENDER}"\nto = {json.dumps(to)}\nca_file = "{ca_file}"\n{more}'
        )

    def start(self):
        secure = {
            "starttls": {"tls_context": self._tls, "require_starttls": True, "auth_required": True},
            "tls": {"ssl_context": self._tls, "auth_require_tls": False},
            "none": {"auth_require_tls": False},
        }[self.security]
        self._controller = Controller(
            self, "127.0.0.1", self.port, authenticator=self._check, ready_timeout=60, **secure
        )
        self._controller.start()

    def stop(self):
        if self._controller:
            self._controller.stop()
        self._controller = None

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def _check(self, server, session, envelope, mechanism, given):
        if (given.login.decode(), given.password.decode()) == (SENDER, self.password):
            return AuthResult(success=True)
        careless = f"535 {given.password.decode()} is not the password"
        return AuthResult(success=False, handled=False, message=careless)

    async def handle_RCPT(self, server, session, envelope, address, options):
        if not session.authenticated:
            return "530 Log in first"
        if address in self.unknown:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
        mail.recipients = envelope.rcpt_tos
        self.offered.append(mail)
        self.on_mail()
        if self.replies:
            return self.replies.pop(0)
        self.mails.append(mail)
        return "250 OK"

    @property
    def reports(self):
        return [mail for mail in self.mails if rows(mail)]

    @property
    def alerts(self):
        return [text(mail) for mail in self.mails if not rows(mail)]


def text(mail):
    """The plain part, unwrapped."""
    return " ".join(mail.get_body("plain").get_content().split())


def rows(mail):
    return [
        row
        for part in mail.iter_attachments()
        for row in csv.DictReader(io.StringIO(part.get_content(), newline=""))
    ]


@pytest.fixture
def _mail_user(monkeypatch):
    monkeypatch.setenv("TAILSPEND_SMTP_PASSWORD", PASSWORD)
    monkeypatch.setattr(send_now, "RETRY_SECONDS", (0, 0))


@pytest.fixture
def office(app, _mail_user):
    with PostOffice(app) as running:
        yield running


class _Hook(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        status = self.server.statuses.pop(0) if self.server.statuses else 200
        if status == 200:
            self.server.posts.append((self.path, body))
        self._answer(status)

    def do_GET(self):
        self._answer(200)

    def _answer(self, status):
        self.send_response(status)
        self.send_header("location", "/login")
        self.send_header("content-length", "2")
        self.end_headers()
        self.wfile.write(b"ok")

    def log_message(self, *_):
        pass


@pytest.fixture
def hook(monkeypatch, _mail_user):
    """Keeps the `posts` that it accepts. `statuses` are given to the next ones."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), _Hook) as server:
        server.posts, server.statuses = [], []
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
