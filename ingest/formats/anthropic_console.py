"""The Anthropic Console's usage and cost exports. Their days are UTC and their keys are names."""

import polars as pl

from tailspend.ingest.table import Fields, Table, TableFormat, marked_by
from tailspend.ledger.records import Charge

LONG_CONTEXT_TOKENS = 200_001


def _shared(table: Table) -> Fields:
    return {
        "source": "anthropic_console",
        "provider": "anthropic",
        "at_ms": table.time("usage_date_utc"),
        "model_id": table.text("model_version", "model"),
        "api_key": table.text("api_key"),
        "workspace": table.text("workspace"),
    }


def _usage(table: Table) -> Fields:
    short = table.count("usage_input_tokens_cache_write_5m", "usage_input_tokens_cache_write")
    long = table.optional_count("usage_input_tokens_cache_write_1h")
    is_long_context = table.text("context_window").str.contains(r"(?i)^\s*(?:>|\d+k\s*[-–])")
    return {
        **_shared(table),
        "mode": table.mode(*map(table.text, ("usage_type", "speed", "inference_geo"))),
        "input_tokens": table.count("usage_input_tokens_no_cache", required=True),
        "cache_write_tokens": short + long.fill_null(0),
        "cache_write_1h_tokens": long,
        "cache_read_tokens": table.count("usage_input_tokens_cache_read"),
        "output_tokens": table.count("usage_output_tokens", required=True),
        "web_searches": table.count("web_search_count"),
        "context_tokens": is_long_context.cast(pl.Int64) * LONG_CONTEXT_TOKENS,
    }


def _cost(table: Table) -> Fields:
    """Rows with the same dimensions are separate charges."""
    kind = table.text("token_type").str.to_lowercase()
    bucket = kind.str.extract(r"(cache_read|cache_write|output|no_cache)").replace(
        "no_cache", "input"
    )
    return {
        **_shared(table),
        "has_tokens": False,
        "bucket": pl.lit(bucket).fill_null("other"),
        "stated_usd": table.money("cost_usd", required=True),
    }


USAGE = TableFormat(
    "Anthropic Console usage", Charge, marked_by("usage_input_tokens_no_cache"), _usage
)
COST = TableFormat("Anthropic Console cost", Charge, marked_by("token_type", "cost_usd"), _cost)
