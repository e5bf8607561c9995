"""LiteLLM's spend logs, as a dump of their table or a reply of /spend/logs: one call a row."""

import polars as pl

from tailspend.ingest.options import ReadOptions
from tailspend.ingest.table import Fields, Table, TableFormat, call_ids
from tailspend.ledger.records import MAX_COUNT, NO_SESSION, Call, Priority

START = ("start_time", "starttime")
COLUMNS = (
    *("request_id", *START, "session_id", "model", "custom_llm_provider", "api_key", "user"),
    *("team_id", "prompt_tokens", "completion_tokens", "spend", "cache_hit", "metadata"),
)
# Those who bill for another maker's models.
RESELLERS = {"azure": "azure", "bedrock": "aws", "openrouter": "openrouter", "vertex_ai": "google"}
# Between a key and its value, in JSON or as pandas prints a dictionary.
COLON = r"""\\?["']\s*:\s*"""


def _recognises(header: set[str], _: ReadOptions) -> bool:
    return header >= {"request_id", "spend"} and not header.isdisjoint(START)


def _read(table: Table) -> Fields:
    metadata, session = table.text("metadata"), table.text("session_id")
    inputs = _inputs(table, metadata)
    at_ms, output = table.time(*START), table.count("completion_tokens")
    spend, named = table.money("spend"), session.fill_null(NO_SESSION)
    # No provider was called for an answer from LiteLLM's own cache, nor paid for a failure.
    table.skip(table.text("cache_hit").str.contains("(?i)^t"))
    table.skip((pl.select(pl.sum_horizontal(*inputs, output)).to_series() == 0) & (spend == 0))
    table.reject(spend < 0, "its cost is below zero")
    return {
        "call_id": call_ids(table, table.text("request_id"), named, inputs, output, at_ms),
        "source": "litellm",
        "priority": pl.when(session.is_null())
        .then(Priority.NO_SESSION)
        .otherwise(Priority.TELEMETRY),
        "session_id": named,
        "at_ms": at_ms,
        "model_id": table.text("model"),
        "provider": table.text("custom_llm_provider").replace_strict(RESELLERS, default=None),
        "input_tokens": inputs[0],
        "cache_write_tokens": inputs[1],
        "cache_write_1h_tokens": _count(metadata, "ephemeral_1h_input_tokens").clip(0, inputs[1]),
        "cache_read_tokens": inputs[2],
        "output_tokens": output,
        # LiteLLM writes 0 where it knows no price.
        "stated_usd": pl.when(spend > 0).then(spend),
        "project": _name(metadata, "user_api_key_team_alias").fill_null(table.text("team_id")),
        "user_name": table.text("user"),
        "api_key": _name(metadata, "user_api_key_alias").fill_null(
            table.text("api_key").str.extract("^([0-9a-f]{12})")  # a hash; never a key itself
        ),
    }


def _inputs(table: Table, metadata: pl.Series) -> list[pl.Series]:
    """The prompt count includes the cache, unless it is too small for that."""
    writes = _count(metadata, "cache_(?:creation|creation_input|write)_tokens").fill_null(0)
    reads = _count(metadata, "cache_read_input_tokens|cached_tokens").fill_null(0)
    prompt = table.count("prompt_tokens", required=True)
    raw = pl.coalesce(
        pl.when(rest >= 0).then(rest) for rest in (prompt - reads - writes, prompt - reads, prompt)
    )
    return [pl.select(raw).to_series(), writes, reads]


def _count(metadata: pl.Series, keys: str) -> pl.Series:
    """The largest under these keys: versions put a count in different places, or in several."""
    found = metadata.str.extract_all(rf"""["'](?:{keys}){COLON}"?\d+""")
    counts = found.list.eval(pl.element().str.extract(r"(\d+)$").cast(pl.Int64, strict=False))
    return counts.list.max().clip(0, MAX_COUNT)


def _name(metadata: pl.Series, key: str) -> pl.Series:
    quoted = metadata.str.extract(rf"""["']{key}{COLON}("(?:[^"\\]|\\.)+"|'[^']+')""")
    return quoted.str.json_path_match("$").fill_null(quoted.str.strip_chars("\"'"))


SPEND_LOGS = TableFormat("LiteLLM spend logs", Call, _recognises, _read, keeps=COLUMNS)
