"""Who may use the service, and under which names."""

import hmac
import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from ipaddress import IPv4Address, IPv6Address, ip_address

from tailspend.ledger.errors import TailspendError
from tailspend.service.options import ServiceOptions

LOGIN_SECONDS = 30 * 86_400
MIN_TOKEN_LENGTH = 16
MAKE_TOKEN = 'python -c "import secrets; print(secrets.token_urlsafe())"'
AUTHORITY = re.compile(r"(?P<name>[\w.-]+|\[[0-9a-f:.]+\])(?::\d{1,5})?", re.ASCII)


@dataclass(frozen=True)
class Access:
    token: str | None = field(default=None, repr=False)
    send_token: str | None = field(default=None, repr=False)
    public_url: str | None = None  # as a browser writes it in Origin

    @classmethod
    def from_environment(cls, address: str, options: ServiceOptions) -> "Access":
        """Refuses any set-up in which others could reach the service without a token."""
        url = os.environ.get("TAILSPEND_PUBLIC_URL") or options.public_url
        access = cls(
            _token("TAILSPEND_TOKEN"), _token("TAILSPEND_SEND_TOKEN"), url and _origin(url)
        )
        if access.token and access.token == access.send_token:
            raise TailspendError("TAILSPEND_SEND_TOKEN must differ from TAILSPEND_TOKEN.")
        needs = {
            f"Listening on {address}": not is_loopback(address),
            "A public URL": access.public_url,
            "A send-only token": access.send_token,
        }
        if not access.token and (need := next(filter(needs.get, needs), None)):
            raise TailspendError(
                f"{need} needs TAILSPEND_TOKEN, or anyone could read the ledger. "
                f"Set it to a long secret, such as the output of: {MAKE_TOKEN}"
            )
        return access

    def knows_host(self, host: str) -> bool:
        """Whether a Host header names this service.

        A web page can point a name of its own at our address. It gets no login that way, so with
        a token and no public URL to compare with, any name will do.
        """
        name = _name(host)
        if not name or is_loopback(name) or not self.token:
            return is_loopback(name)
        public_name = self.public_url and _name(self.public_url.partition("://")[2])
        return not public_name or name == public_name or _address(name) is not None

    def knows_origin(self, origin: str, host: str) -> bool:
        return origin in (f"http://{host}", f"https://{host}", self.public_url)

    def is_token(self, given: str) -> bool:
        return _matches(given, self.token)

    def is_send_token(self, given: str) -> bool:
        return _matches(given, self.send_token)

    def new_login(self, now: float) -> str:
        """A cookie that does not reveal the token, and ends when the token changes."""
        return self._signed(str(int(now) + LOGIN_SECONDS))

    def is_login(self, cookie: str, now: float) -> bool:
        ends_at = cookie.partition(".")[0]
        return _matches(cookie, self._signed(ends_at)) and now < int(ends_at)

    def _signed(self, text: str) -> str:
        signature = hmac.digest((self.token or "").encode(), f"login {text}".encode(), "sha256")
        return f"{text}.{signature.hex()}"


def is_loopback(name: str) -> bool:
    address = _address(name)
    return address.is_loopback if address else name == "localhost"


def _address(name: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(name.strip("[]"))
    return None


def _name(authority: str) -> str:
    match = AUTHORITY.fullmatch(authority.lower())
    return match["name"] if match else ""


def _matches(given: str, secret: str | None) -> bool:
    return secret is not None and hmac.compare_digest(
        given.encode(errors="replace"), secret.encode()
    )


def _token(variable: str) -> str | None:
    token = os.environ.get(variable, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise TailspendError(f"{variable} must be printable ASCII, since it travels in a header.")
    # Guesses are not throttled, since a stranger could then lock everyone out.
    if 0 < len(token) < MIN_TOKEN_LENGTH:
        raise TailspendError(
            f"{variable} needs at least {MIN_TOKEN_LENGTH} characters, or it could be guessed. "
            f"Make one with: {MAKE_TOKEN}"
        )
    return token or None


def _origin(url: str) -> str:
    scheme, _, authority = url.strip().lower().removesuffix("/").partition("://")
    if scheme not in ("http", "https") or not _name(authority):
        raise TailspendError(
            "The public URL must be a scheme and a host, with no path, "
            "such as https://spend.example.com."
        )
    return f"{scheme}://{authority.removesuffix(':443' if scheme == 'https' else ':80')}"
