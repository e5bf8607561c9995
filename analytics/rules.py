"""The settings that change what the numbers say: prices and thresholds."""

from typing import Annotated

from msgspec import Meta, Struct

from tailspend.ledger.rates import PriceOverride

Positive = Annotated[int, Meta(gt=0, le=10**15)]


class Thresholds(Struct, frozen=True, forbid_unknown_fields=True):
    """The `[thresholds]` table of the settings."""

    schedule_intervals: Positive = 8
    schedule_min_seconds: Positive = 60
    schedule_tolerance: Annotated[float, Meta(gt=0, lt=1)] = 0.1
    idle_tool_calls: Annotated[int, Meta(ge=0, le=1000)] = 1
    idle_output_tokens: Positive = 200
    loop_repeats: Positive = 5
    storm_errors: Positive = 5
    reread_alert_tokens: Positive = 50_000_000


class Rules(Struct, frozen=True):
    prices: dict[str, PriceOverride] = {}
    thresholds: Thresholds = Thresholds()
