"""OpenAI's usage and cost reports as JSON, from its API or its dashboard. Money is in dollars."""

from collections.abc import Iterator
from decimal import Decimal
from typing import Any

from msgspec import Struct, convert

from tailspend.ingest.formats.api_report import ApiReport, Object, Row, dollars, entries_of
from tailspend.ingest.formats.openai_line_item import line_item
from tailspend.ingest.json_reader import Count, Name, believable, mode_of, uncached
from tailspend.ingest.sink import BadRecord
from tailspend.ledger.records import Charge

COSTS = "organization.costs.result"
EMBEDDINGS = "organization.usage.embeddings.result"
TOKENS = ("organization.usage.completions.result", EMBEDDINGS)
BUCKETS = {
    "input": "input",
    "input_cache_write_30m": "cache_write",
    "input_cache_write_12h": "cache_write",
    "input_cached": "cache_read",
    "output": "output",
}


class Amount(Struct):
    value: Decimal | None = None
    currency: Name = None


class Figures(Struct):
    """The input includes both cache parts. Counts by modality are parts of these."""

    object: str
    project_id: Name = None
    api_key_id: Name = None
    user_id: Name = None
    model: Name = None
    service_tier: Name = None
    batch: bool | None = None
    num_model_requests: Count = None
    input_tokens: Count = None
    input_cache_write_tokens: Count = None
    input_cached_tokens: Count = None
    output_tokens: Count = None
    amount: Amount | None = None
    line_item: Name = None
    token_type: Name = None


class Bucket(Struct):
    start_time: int
    end_time: int
    results: list[Figures]


class OpenAiReport(ApiReport):
    name = "OpenAI API report"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        if not (entries := entries_of(record)):
            return record.get("object") == "page"
        return isinstance(entries[0], dict) and {"start_time", "results"} <= entries[0].keys()

    def entry_rows(self, entry: Object) -> Iterator[Row]:
        bucket = convert(entry, Bucket, strict=False)
        start_ms, end_ms = believable(bucket.start_time * 1000), bucket.end_time * 1000
        for row in bucket.results:
            yield Row(_charge(row, start_ms), row.object, end_ms - start_ms)


def _charge(row: Figures, at_ms: int) -> Charge:
    charge = Charge(
        source="openai",
        provider="openai",
        at_ms=at_ms,
        model_id=row.model or "",
        workspace=row.project_id,
        api_key=row.api_key_id,
        user_name=row.user_id,
    )
    if row.object == COSTS:
        amount, (model, bucket) = row.amount or Amount(), line_item(row.line_item)
        charge.model_id, charge.bucket = (
            row.model or model,
            BUCKETS.get(row.token_type or "", bucket),
        )
        charge.has_tokens, charge.stated_usd = False, dollars(amount.value, amount.currency)
    elif row.object in TOKENS:
        writes, reads = row.input_cache_write_tokens or 0, row.input_cached_tokens or 0
        charge.input_tokens = uncached(row.input_tokens or 0, writes + reads)
        charge.cache_write_tokens, charge.cache_read_tokens = writes, reads
        charge.output_tokens, charge.calls = row.output_tokens or 0, row.num_model_requests or 0
        product = "embeddings" if row.object == EMBEDDINGS else None
        charge.mode = mode_of(row.service_tier, "batch" if row.batch else None, product)
    else:
        raise BadRecord("it counts neither completions nor embeddings. Load the cost report for it")
    return charge
