"""The `[service]` table of the settings."""

from msgspec import Struct


class ServiceOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    public_url: str | None = None
