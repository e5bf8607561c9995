"""Sending a letter over SMTP."""

import os
import smtplib
import ssl
from base64 import b64encode
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from email.headerregistry import Address
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import format_datetime
from pathlib import Path

from tailspend.ledger.errors import TailspendError
from tailspend.ledger.records import from_ms
from tailspend.notify.channel import Failure
from tailspend.notify.options import MailOptions, split_address
from tailspend.notify.outbox import Letter

PASSWORD = "TAILSPEND_SMTP_PASSWORD"
TIMEOUT_SECONDS = 30
TOO_LARGE = 552
LOOPBACK = ("localhost", "127.0.0.1", "::1")


@dataclass(frozen=True)
class Mail:
    options: MailOptions
    home: Path

    @property
    def destinations(self) -> dict[str, str]:
        return {mailbox: mailbox for _, mailbox in map(split_address, self.options.recipients)}

    def send(self, letter: Letter, keys: Sequence[str]) -> dict[str, Failure]:
        try:
            with closing(self._connect()) as server:
                self._log_in(server)
                refused = server.send_message(self._message(letter), self._mailbox, list(keys))
                with suppress(OSError):  # it is accepted, however the goodbye goes
                    server.quit()
        except smtplib.SMTPRecipientsRefused as error:
            # A server that hangs up part way has answered for only some.
            last = list(error.recipients.values())[-1]
            refused = {key: error.recipients.get(key, last) for key in keys}
        except (OSError, UnicodeError, TailspendError) as error:
            return dict.fromkeys(keys, self._explain(error))
        return {key: self._refusal(key, *reply) for key, reply in refused.items()}

    @property
    def _mailbox(self) -> str:
        return split_address(self.options.sender)[1]

    @property
    def _username(self) -> str:
        return self.options.username or self._mailbox

    def _connect(self) -> smtplib.SMTP:
        host, port = self.options.host, self.options.server_port
        if self.options.protection == "tls":
            return smtplib.SMTP_SSL(host, port, timeout=TIMEOUT_SECONDS, context=self._trust())
        return smtplib.SMTP(host, port, timeout=TIMEOUT_SECONDS)

    def _trust(self) -> ssl.SSLContext:
        if not self.options.ca_file:
            return ssl.create_default_context()
        path = self.home / Path(self.options.ca_file).expanduser()
        try:
            return ssl.create_default_context(cafile=path)
        except OSError:
            raise TailspendError(f"`ca_file`, {path}, is not a readable PEM file.") from None

    def _log_in(self, server: smtplib.SMTP) -> None:
        options, password = self.options, os.environ.get(PASSWORD)
        if options.protection == "starttls":
            server.starttls(context=self._trust())
        if not password:
            if options.username:
                raise TailspendError(f"`username` is set, but {PASSWORD} is not.")
            return
        if options.protection == "none" and options.host not in LOOPBACK:
            raise TailspendError(
                f'{PASSWORD} is never sent in the clear. Set security = "starttls".'
            )
        try:
            server.login(self._username, password)
        except UnicodeError:  # smtplib logs in with ASCII alone, though PLAIN takes UTF-8
            code, reply = server.docmd("AUTH", f"PLAIN {self._plain_login(password)}")
            if code != 235:
                raise smtplib.SMTPAuthenticationError(code, reply) from None

    def _plain_login(self, password: str) -> str:
        return b64encode(os.fsencode(f"\0{self._username}\0{password}")).decode()

    def _message(self, letter: Letter) -> EmailMessage:
        message = EmailMessage(SMTP.clone(cte_type="7bit"))
        message["From"] = _address(self.options.sender, "tailspend")
        message["To"] = [_address(one) for one in self.options.recipients]
        # A mail program would decode `=?…?=` in a name, which could hide a line break.
        message["Subject"] = letter.subject.replace("=?", "= ?")
        message["Date"] = format_datetime(from_ms(letter.made_ms))
        message["Message-ID"] = f"<{letter.id}@{_address(self.options.sender).domain}>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(letter.text)
        message.add_alternative(letter.html, subtype="html")
        if letter.csv:
            message.add_attachment(letter.csv, subtype="csv", filename="changes.csv")
        return message

    def _refusal(self, what: str, code: int, reply: bytes | str) -> Failure:
        """A server's words are passed on, less any password that they repeat."""
        said = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
        if password := os.environ.get(PASSWORD):
            for secret in (self._plain_login(password), b64encode(os.fsencode(password)).decode()):
                said = said.replace(secret, "***")
            said = said.replace(password, "***")
        said = " ".join(said.split())[:200]
        return Failure(f"{self.options.host} refused {what} ({code} {said}).", code >= 500)

    def _explain(self, error: Exception) -> Failure:
        server = f"{self.options.host}:{self.options.server_port}"
        if isinstance(error, TailspendError):
            return Failure(f"Cannot send mail: {error}", True)
        if isinstance(error, smtplib.SMTPResponseException):
            is_login = isinstance(error, smtplib.SMTPAuthenticationError)
            what = f"the login of {self._username}" if is_login else "the mail"
            failure = self._refusal(what, error.smtp_code, error.smtp_error)
            if is_login or error.smtp_code == 530:
                return failure._replace(reason=f"{failure.reason} Check `username` and {PASSWORD}.")
            return failure._replace(
                is_of_letter=isinstance(error, smtplib.SMTPDataError)
                or error.smtp_code == TOO_LARGE
            )
        if isinstance(error, ssl.SSLCertVerificationError):
            return Failure(
                f"The certificate of {server} is not trusted ({error.verify_message}). "
                "If a private authority signed it, name that in `ca_file`.",
                True,
            )
        if isinstance(error, smtplib.SMTPNotSupportedError) and "STARTTLS" in str(error):
            return Failure(
                f"{server} offers no STARTTLS. Check `port`, or, for a relay that you trust "
                'without encryption, set security = "none".',
                True,
            )
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        return Failure(
            f"Cannot send mail through {server}: {reason}. Check `host`, `port` and `security`.",
            isinstance(error, smtplib.SMTPNotSupportedError),
        )


def _address(text: str, default_name: str = "") -> Address:
    name, mailbox = split_address(text)
    return Address(name or default_name, *mailbox.split("@"))
