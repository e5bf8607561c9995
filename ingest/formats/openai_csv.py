"""The OpenAI platform's usage and cost exports. Their keys, users and projects are ids."""

import polars as pl

from tailspend.ingest.formats.openai_line_item import line_item
from tailspend.ingest.table import Fields, Table, TableFormat, marked_by
from tailspend.ledger.records import Charge


def _shared(table: Table) -> Fields:
    return {
        "source": "openai",
        "provider": "openai",
        "at_ms": _start(table),
        "workspace": table.text("project_id"),
        "api_key": table.text("api_key_id"),
        "user_name": table.text("user_id"),
    }


def _start(table: Table) -> pl.Series:
    """The epoch column, unless a spreadsheet has rounded it to something like 1.79E+09."""
    is_rounded = table.text("start_time").str.contains("(?i)e\\+").any()
    return table.time(*(["start_time_iso"] if is_rounded else ["start_time", "start_time_iso"]))


def _usage(table: Table) -> Fields:
    # A bucket without usage is a row that holds only its times.
    table.skip(table.text("num_model_requests").is_null() & table.text("input_tokens").is_null())
    writes, reads = table.count("input_cache_write_tokens"), table.count("input_cached_tokens")
    is_batch = table.text("batch").str.contains("(?i)^(?:true|wahr|vrai|verdadero|1)$")
    batch = is_batch.cast(pl.String).replace("true", "batch")
    product = pl.Series(["" if table.find("output_tokens") else "embeddings"])
    return {
        **_shared(table),
        "model_id": table.text("model"),
        "mode": table.mode(table.text("service_tier"), batch, product),
        "calls": table.count("num_model_requests"),
        "input_tokens": table.uncached(table.count("input_tokens", required=True), writes + reads),
        "cache_write_tokens": writes,
        "cache_read_tokens": reads,
        "output_tokens": table.count("output_tokens"),
    }


def _cost(table: Table) -> Fields:
    currency = table.text("amount_currency").str.to_lowercase()
    table.skip(table.text("amount_value").is_null() & currency.is_null())
    table.reject(currency != "usd", '"amount_currency" is not usd')
    items = table.text("line_item")
    meanings = {item: line_item(item) for item in items.drop_nulls().unique()}
    model, bucket = (
        items.replace_strict(
            {item: meaning[part] for item, meaning in meanings.items()},
            default=None,
            return_dtype=pl.String,
        )
        for part in range(2)
    )
    return {
        **_shared(table),
        "has_tokens": False,
        "model_id": model,
        "bucket": bucket,
        "stated_usd": table.money("amount_value", required=True),
    }


def _no_usage(table: Table) -> Fields:
    table.skip(table.text("start_time").is_not_null())
    return {**_shared(table), "model_id": ""}


TIMES = {"start_time", "end_time", "start_time_iso", "end_time_iso"}
USAGE = TableFormat("OpenAI usage", Charge, marked_by("num_model_requests", "start_time"), _usage)
COST = TableFormat("OpenAI cost", Charge, marked_by("amount_value", "start_time"), _cost)
EMPTY = TableFormat("OpenAI export", Charge, lambda header, _: header - {""} == TIMES, _no_usage)
