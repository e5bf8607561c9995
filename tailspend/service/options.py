"""The `[service]` table of the settings."""

from typing import Annotated

from msgspec import Meta, Struct


class ServiceOptions(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    public_url: str | None = None
    max_body_mib: Annotated[int, Meta(gt=0, le=2**20)] = 256
