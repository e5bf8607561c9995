"""The `[mail]`, `[report]` and `[alerts]` tables of the settings."""

from typing import Literal

from msgspec import Struct


class MailOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    host: str
    port: int = 587
    security: Literal["starttls", "tls", "none"] = "starttls"
    sender: str
    to: list[str]


class ReportOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    schedule: str = "0 9 * * MON"


class AlertOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    enabled: bool = True
