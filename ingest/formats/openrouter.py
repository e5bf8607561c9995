"""OpenRouter's activity export: one call a row, with what OpenRouter charged for it."""

from tailspend.ingest.table import Fields, Table, TableFormat, marked_by, stable_ids
from tailspend.ledger.records import Charge

# OpenRouter writes claude-4.5-sonnet for what Anthropic and the logs call claude-sonnet-4-5.
CLAUDE_SLUG = r"claude-([4-9])\.(\d)-([a-z]+)", "claude-${3}-${1}-${2}"


def _read(table: Table) -> Fields:
    ids = table.text("generation_id")
    # Excel saves a time with milliseconds as 28:18.6, but the id also holds it.
    if table.text("created_at").str.contains(r"^\d\d:\d\d[.,]\d$").any():
        table.put("created_at", ids.str.extract(r"^gen-(\d{10})-"))
    at_ms = table.time("created_at")
    table.reject(ids.is_null(), '"generation_id" is empty')
    table.require("tokens_prompt")
    prompt, reads = table.count("tokens_prompt"), table.count("tokens_cached")
    if elsewhere := table.money("byok_usage_inference").sum():
        table.warnings.append(
            f"${elsewhere:,.2f} more ran on your own keys, and is on their providers' bills."
        )
    return {
        "source": "openrouter",
        "provider": "openrouter",
        "charge_id": stable_ids(ids),
        "at_ms": at_ms,
        "model_id": table.text("model_permaslug", "model").str.replace(*CLAUDE_SLUG),
        "api_key": table.text("api_key_name"),
        "user_name": table.text("user"),
        "project": table.text("app_name"),
        "calls": 1,
        "context_tokens": prompt,
        "input_tokens": table.uncached(prompt, reads),
        "cache_read_tokens": reads,
        "output_tokens": table.count("tokens_completion"),  # reasoning is a part of it
        "stated_usd": table.money("cost_total"),  # the discount in cost_cache is already off
    }


ACTIVITY = TableFormat(
    "OpenRouter activity", Charge, marked_by("generation_id", "cost_total"), _read
)
