"""The `[[limits]]` tables of the settings."""

from decimal import Decimal
from typing import Literal

from msgspec import Struct


class Limit(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    scope: Literal["session", "job", "project", "user", "model", "all"]
    per: Literal["run", "day", "week", "month", "total"] | None = None
    name: str | None = None
    max_usd: Decimal | None = None
    max_calls: int | None = None
    max_tokens: int | None = None
    max_subagents: int | None = None
