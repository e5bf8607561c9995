"""The `[mail]`, `[report]` and `[alerts]` tables of the settings."""

import re
from datetime import UTC, datetime
from typing import Annotated, Literal

from msgspec import Meta, Struct

WEBHOOKS = "TAILSPEND_WEBHOOKS"  # their addresses are secrets, so they come from the environment
DEFAULT_SCHEDULE = "0 9 * * MON"
PORTS = {"starttls": 587, "tls": 465, "none": 25}
SHORTHANDS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * SUN",
    "@monthly": "0 0 1 * *",
}
_MAILBOX = r'[^\s@<>,;:"()\[\]\\]+@[^\s@<>,;:"()\[\]\\]+'


class MailOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str
    port: Annotated[int, Meta(gt=0, le=65_535)] | None = None
    security: Literal["starttls", "tls", "none"] | None = None
    username: str | None = None  # by default, the sender's address
    ca_file: str | None = None  # for a server whose certificate a private authority signed
    sender: str
    to: str | list[str]

    def __post_init__(self) -> None:
        if not re.fullmatch(
            r"[\w-]+(\.[\w-]+)*\.?|[\da-fA-F]*:[\da-fA-F]*:[\da-fA-F:.]+", self.host
        ):
            raise ValueError("`host` takes a name alone, such as smtp.example.com")
        if not self.recipients:
            raise ValueError("`to` needs at least one address")
        for address in (self.sender, *self.recipients):
            split_address(address)

    @property
    def recipients(self) -> list[str]:
        return [self.to] if isinstance(self.to, str) else self.to

    @property
    def protection(self) -> str:
        return self.security or ("tls" if self.port == PORTS["tls"] else "starttls")

    @property
    def server_port(self) -> int:
        return self.port or PORTS[self.protection]


class ReportOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True  # whether `serve` sends it
    schedule: str = DEFAULT_SCHEDULE
    top: Annotated[int, Meta(gt=0, le=50)] = 3

    def __post_init__(self) -> None:
        if self.schedule == DEFAULT_SCHEDULE:
            return
        from cronsim import CronSim, CronSimError

        try:
            if len(self.cron.split()) != 5:
                raise CronSimError("It needs five fields: minute, hour, day, month and weekday")
            CronSim(self.cron, datetime.now(UTC))
        except CronSimError as error:
            raise ValueError(
                f'"{self.schedule}" is not a cron schedule such as "{DEFAULT_SCHEDULE}". {error}'
            ) from None

    @property
    def cron(self) -> str:
        return SHORTHANDS.get(self.schedule.strip().lower(), self.schedule)


class AlertOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
    limit_share: Annotated[float, Meta(gt=0, le=1)] = 0.8


def split_address(text: str) -> tuple[str, str]:
    """The name, if any, and the mailbox of `Name <mailbox>` or of a bare mailbox."""
    found = re.fullmatch(rf"([^<>@]*)<({_MAILBOX})>|({_MAILBOX})", text.strip())
    if not found or not text.strip().isprintable():
        raise ValueError(
            f"{text!r} is not one mail address. Write several as a list: "
            '["a@example.com", "Team <b@example.com>"]'
        )
    return (found[1] or "").strip().strip('"'), found[2] or found[3]
