"""What the pages need from the service that hosts them."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import IO, Protocol

from tailspend.analytics.rules import Rules
from tailspend.ledger.store import Db


@dataclass(frozen=True)
class LimitUse:
    label: str  # such as "job nightly, per day"
    used: str  # such as "$4.10 of $5.00"
    share: float


@dataclass(frozen=True)
class Notice:
    at: datetime
    text: str


class Backend(Protocol):
    @property
    def is_demo(self) -> bool: ...

    @property
    def inbox(self) -> Path: ...

    @property
    def timezone(self) -> str: ...

    @property
    def rules(self) -> Rules: ...

    def open(self) -> AbstractContextManager[Db]:
        """The ledger, ready for reports. Others wait while it is open."""

    def revision(self) -> int:
        """Changes whenever any report might. Cheap enough to ask every second."""

    def upload(self, name: str, content: IO[bytes]) -> dict[str, str]:
        """Load a file. Returns why it, or any member of it, was refused."""

    def limits(self) -> list[LimitUse]:
        """The fullest first."""

    def alerts(self) -> list[Notice]:
        """The latest first."""

    def report_preview(self) -> str:
        """The next report, as self-contained HTML."""

    def next_report(self) -> datetime | None:
        """None if there is nowhere to send it."""
