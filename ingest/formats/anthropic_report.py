"""Anthropic's usage, cost and Claude Code reports, from its Admin and analytics APIs.

Money is in cents. Keys and workspaces are ids, where the Console's exports have names.
"""

from collections.abc import Iterator
from datetime import datetime
from decimal import Decimal
from typing import Any

from msgspec import Struct, convert, field

from tailspend.ingest.formats.anthropic_message import Usage
from tailspend.ingest.formats.api_report import ApiReport, Object, Row, dollars, entries_of
from tailspend.ingest.json_reader import Count, Name, believable
from tailspend.ingest.options import Refusal
from tailspend.ingest.sink import BadRecord
from tailspend.ledger.records import DAY_MS, Charge, to_ms

CENTS = 100
BUCKETS = {
    "uncached_input_tokens": "input",
    "cache_creation.ephemeral_5m_input_tokens": "cache_write",
    "cache_creation.ephemeral_1h_input_tokens": "cache_write",
    "cache_read_input_tokens": "cache_read",
    "output_tokens": "output",
}
LONG_CONTEXT = {"200k-1M": 200_001}


class Actor(Struct):
    email_address: Name = None
    email: Name = None
    user_id: Name = None
    service_account_id: Name = None
    subject: Name = None
    api_key_id: Name = None
    api_key_name: Name = None

    def user(self) -> str | None:
        person = self.email_address or self.email or self.user_id
        return person or self.service_account_id or self.subject


class Figures(Usage):
    """One row of tokens or of money. Its dimensions are null unless it was grouped by them."""

    uncached_input_tokens: Count = None
    requests: Count = None
    amount: Decimal | None = None
    currency: Name = None
    cost_type: Name = None
    token_type: Name = None
    context_window: Name = None
    workspace_id: Name = None
    api_key_id: Name = None
    account_id: Name = None
    service_account_id: Name = None
    rbac_group_id: Name = None
    actor: Actor | None = None


class Entry(Struct):
    """A bucket with `results`, a row in parts (`group`, and `usage` or `cost`), or a flat row."""

    starting_at: datetime | None = None
    ending_at: datetime | None = None
    results: list[Object] | None = None
    group: Object | None = None
    usage: Object | None = None
    cost: Object | None = None


class CodeTokens(Struct):
    input: Count = None
    cache_creation: Count = None
    cache_read: Count = None
    output: Count = None


class CodeCost(Struct):
    amount: Decimal | None = None
    currency: Name = None


class CodeModel(Struct):
    tokens: CodeTokens
    model: Name = None
    estimated_cost: CodeCost | None = None


class CodeDay(Struct):
    date: str
    model_breakdown: list[CodeModel]
    actor: Actor = field(default_factory=Actor)
    customer_type: Name = None


class AnthropicReport(ApiReport):
    name = "Anthropic API report"

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        if not (entries := entries_of(record)):
            return "next_page" in record
        names = entries[0].keys() if isinstance(entries[0], dict) else set()
        is_report = bool(names & {"results", "group", "actor"}) and "starting_at" in names
        return is_report or "model_breakdown" in names or {"actor", "rbac_group_id"} <= names

    def entry_rows(self, entry: Object) -> Iterator[Row]:
        if "model_breakdown" in entry:
            yield from _claude_code(convert(entry, CodeDay, strict=False))
            return
        parts = convert(entry, Entry, strict=False)
        start, end = parts.starting_at, parts.ending_at
        width_ms = to_ms(end) - to_ms(start) if start and end else DAY_MS
        if not start or width_ms > DAY_MS:
            raise BadRecord("it is not split by day. Ask again with a bucket width of 1d")
        flat = entry | (parts.group or {}) | (parts.usage or parts.cost or {})
        for result in [flat] if parts.results is None else parts.results:
            charge = _charge(convert(result, Figures, strict=False), believable(to_ms(start)))
            yield Row(charge, "usage" if charge.has_tokens else "cost", width_ms)


def _charge(row: Figures, at_ms: int) -> Charge:
    if row.rbac_group_id:
        raise Refusal("its rows overlap, as they are grouped by rbac_group_id. Ask again without.")
    actor = row.actor or Actor()
    charge = Charge(
        source="anthropic_api",
        provider="anthropic",
        at_ms=at_ms,
        model_id=row.model or "",
        workspace=row.workspace_id,
        api_key=row.api_key_id or actor.api_key_id,
        user_name=actor.user() or row.account_id or row.service_account_id,
    )
    if row.uncached_input_tokens is None:
        is_other = row.cost_type not in (None, "tokens")
        charge.bucket = "other" if is_other else BUCKETS.get(row.token_type or "")
        charge.has_tokens, charge.stated_usd = False, dollars(row.amount, row.currency, CENTS)
        return charge
    _, charge.cache_write_tokens, charge.cache_read_tokens = row.inputs()
    charge.input_tokens, charge.output_tokens = row.uncached_input_tokens, row.output_tokens or 0
    charge.cache_write_1h_tokens, charge.web_searches = row.long_writes(), row.searches()
    charge.mode, charge.calls = row.mode(), row.requests or 0
    charge.context_tokens = LONG_CONTEXT.get(row.context_window or "", 0)
    return charge


def _claude_code(day: CodeDay) -> Iterator[Row]:
    """Claude Code's part of the bill. A subscriber's usage has a worth, but is not charged."""
    date = convert(day.date if ":" in day.date else f"{day.date}T00:00:00Z", datetime)
    for part in day.model_breakdown:
        cost = part.estimated_cost
        worth = dollars(cost.amount, cost.currency, CENTS) if cost else None
        is_included = day.customer_type == "subscription"
        charge = Charge(
            source="anthropic_api",
            provider="anthropic",
            is_subset=True,
            at_ms=believable(to_ms(date)),
            model_id=part.model or "",
            api_key=day.actor.api_key_name,
            user_name=day.actor.user(),
            input_tokens=part.tokens.input or 0,
            cache_write_tokens=part.tokens.cache_creation or 0,
            cache_read_tokens=part.tokens.cache_read or 0,
            output_tokens=part.tokens.output or 0,
            stated_usd=Decimal(0) if is_included else worth,
            notional_usd=worth if is_included else None,
        )
        yield Row(charge, "Claude Code", DAY_MS)
