"""What waits to be sent, and when the schedule last ran: one small file in the home."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID, uuid4

import msgspec
from msgspec import Struct

from tailspend.analytics.alerts import Alert
from tailspend.home import Home
from tailspend.ledger.errors import TailspendError

WAIT_SECONDS = 600


class Letter(Struct, kw_only=True):
    """A finished message. Every retry sends the same one, under the same id."""

    id: str
    made_ms: int
    subject: str
    text: str
    html: str
    chat: str  # short, for webhooks
    csv: str | None = None
    report_id: int | None = None  # of a report that the ledger does not yet count as delivered
    owed: list[str] | None = None  # None until someone has it; then the destinations that do not


class Outbox(Struct, kw_only=True):
    id: UUID = msgspec.field(default_factory=uuid4)  # keeps two homes' Message-IDs apart
    letters: list[Letter] = []
    unsent_alerts: list[Alert] = []  # fired by a service that had nowhere to send them
    failures: int = 0  # in a row
    failed_ms: int = 0
    scheduled_ms: int | None = None  # the schedule is served up to here
    alerted_ms: int | None = None  # when alerts were last looked for
    reports_sent: int = 0

    @property
    def has_report(self) -> bool:
        """Whether a report awaits its first delivery. The next is not made until then."""
        return any(letter.report_id for letter in self.letters)


def outbox_path(home: Home) -> Path:
    """Hidden, so that it is never read as a log."""
    return home.path / ".outbox.json"


def read_outbox(home: Home) -> Outbox:
    path = outbox_path(home)
    try:
        return msgspec.json.decode(path.read_bytes(), type=Outbox)
    except FileNotFoundError:
        return Outbox()
    except msgspec.DecodeError as error:
        raise TailspendError(
            f"{path} is damaged. Delete it: the next report then covers any that was waiting."
        ) from error


def save_outbox(home: Home, outbox: Outbox) -> None:
    path = outbox_path(home)
    draft = path.with_suffix(".tmp")
    with draft.open("wb") as file:
        file.write(msgspec.json.encode(outbox))
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


class BusyError(TailspendError):
    """Another process holds the outbox."""


@contextmanager
def held_outbox(home: Home, waits: bool = True) -> Iterator[Outbox]:
    """The outbox, for one sender at a time."""
    from filelock import FileLock, Timeout

    lock = FileLock(outbox_path(home).with_suffix(".lock"))
    try:
        lock.acquire(timeout=WAIT_SECONDS if waits else 0)
    except Timeout:
        raise BusyError("Another tailspend is still sending. Try again later.") from None
    try:
        yield read_outbox(home)
    finally:
        lock.release()
