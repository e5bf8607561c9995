"""The settings that change what the numbers say: prices and thresholds."""

from typing import Annotated

from msgspec import Meta, Struct

from tailspend.ledger.rates import PriceOverride

Positive = Annotated[int, Meta(gt=0, le=10**15)]
Share = Annotated[float, Meta(ge=0, le=1)]
Factor = Annotated[float, Meta(gt=1, le=10**6)]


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
    live_seconds: Positive = 900

    note_tokens: Annotated[int, Meta(ge=0, le=10**6)] = 5000
    lean_fixed_tokens: Positive = 50_000
    min_cause_share: Share = 0.05
    min_saving_usd: Annotated[float, Meta(ge=0, le=10**9)] = 0.5
    min_saving_share: Share = 0.1
    replay_calls: Positive = 100_000

    idle_run_turns: Positive = 2
    failing_runs: Positive = 3
    spike_factor: Factor = 20
    spike_earlier_runs: Positive = 5
    creep_runs: Annotated[int, Meta(ge=3, le=10**6)] = 10
    creep_correlation: Share = 0.9
    creep_growth: Factor = 1.25


class Rules(Struct, frozen=True):
    prices: dict[str, PriceOverride] = {}
    thresholds: Thresholds = Thresholds()
