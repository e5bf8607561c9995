"""Pricing single calls without the ledger, from rates that the state file keeps."""

from collections.abc import Iterable, Mapping
from decimal import Decimal
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import msgspec

from tailspend.ledger.rates import PriceOverride, Rate
from tailspend.ledger.records import DAY_MS, MAX_USD, Call, Record
from tailspend.limits.store import Store

NANO = 10**9


class SeenCall(NamedTuple):
    """What the state file keeps of a call."""

    call_id: int
    priority: int
    session_id: str
    thread_id: str | None
    at_ms: int
    model_id: str
    mode: str
    context_tokens: int
    input_tokens: int
    cache_write_tokens: int
    cache_write_1h_tokens: int
    cache_read_tokens: int
    output_tokens: int
    web_searches: int
    action: str | None

    @classmethod
    def of(cls, call: Call) -> "SeenCall":
        inputs = call.input_tokens + call.cache_write_tokens + call.cache_read_tokens
        return cls(
            *(call.call_id, int(call.priority), call.session_id, call.thread_id, call.at_ms),
            *(call.model_id, call.mode, call.context_tokens or inputs, call.input_tokens),
            *(call.cache_write_tokens, call.cache_write_1h_tokens or 0, call.cache_read_tokens),
            *(call.output_tokens, call.web_searches),
            f"{call.tools} {call.tool_inputs}" if call.tools else None,
        )

    def merged(self, other: "SeenCall") -> "SeenCall":
        """Two views of one call, joined as the ledger joins them."""
        return (other if other.priority < self.priority else self)._replace(
            at_ms=min(self.at_ms, other.at_ms),
            output_tokens=max(self.output_tokens, other.output_tokens),
            web_searches=max(self.web_searches, other.web_searches),
            action=max(self.action or "", other.action or "", key=len) or None,
        )

    @property
    def tokens(self) -> int:
        inputs = self.input_tokens + self.cache_write_tokens + self.cache_read_tokens
        return inputs + self.output_tokens


class Prices:
    def __init__(self, store: Store, overrides: Mapping[str, PriceOverride]) -> None:
        self.store, self.overrides = store, overrides
        self._rates: dict[tuple[str, str], list[Rate]] = {}

    def model(self, model_id: str) -> str:
        """The name under which the ledger knows a model."""
        return self.rates(model_id, "")[0].model

    def look_up(self, records: Iterable[Record]) -> None:
        """A new model takes a while, so find its rates before taking the turn to write."""
        for key in {(one.model_id, one.mode) for one in records if isinstance(one, Call)}:
            self.rates(*key)

    def price(self, call: SeenCall) -> tuple[str, int | None]:
        """A call's model, and its cost in billionths of a dollar."""
        rate = next(
            span
            for span in self.rates(call.model_id, call.mode)
            if span.from_ms <= call.at_ms < span.until_ms
            and span.from_day_ms <= call.at_ms % DAY_MS < span.until_day_ms
            and span.above_tokens < call.context_tokens <= span.up_to_tokens
        )
        if rate.input_rate is None:
            return rate.model, None
        parts = (
            (call.input_tokens, rate.input_rate),
            (call.cache_write_tokens - call.cache_write_1h_tokens, rate.cache_write_rate),
            (call.cache_write_1h_tokens, rate.cache_write_1h_rate),
            (call.cache_read_tokens, rate.cache_read_rate),
            (call.output_tokens, rate.output_rate),
            (call.web_searches, rate.web_search_rate),
        )
        return rate.model, nano_usd(sum(count * each for count, each in parts if each))

    def rates(self, model_id: str, mode: str) -> list[Rate]:
        if (key := (model_id, mode)) not in self._rates:
            sql = "select spans from rates where model_id = ? and mode = ?"
            if kept := self.store.execute(sql, key).fetchone():
                self._rates[key] = msgspec.json.decode(kept[0], type=list[Rate])
            else:
                from tailspend.ledger.prices import rates_for  # slow to import

                self._rates[key] = rates_for(model_id, mode, self.overrides)
                self.keep(self._rates[key])
        return self._rates[key]

    def keep(self, spans: list[Rate]) -> None:
        row = (spans[0].model_id, spans[0].mode, msgspec.json.encode(spans))
        self.store.execute("insert or ignore into rates values (?, ?, ?)", row)


def nano_usd(usd: Decimal | int) -> int:
    return round(min(usd, MAX_USD) * NANO)


def price_list_version() -> str:
    """Read from the name of its folder, because importing `importlib.metadata` is slow."""
    spec = find_spec("genai_prices")
    assert spec and spec.origin
    installed = Path(spec.origin).parents[1].glob("genai_prices-*")
    return " ".join(sorted(path.name for path in installed))
