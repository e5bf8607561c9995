"""Turning genai-prices and the user's overrides into dated, tiered rates."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime, time
from decimal import Decimal
from itertools import pairwise, product
from typing import Any

from genai_prices import types

from tailspend.ledger.errors import TailspendError
from tailspend.ledger.models import Model, identify
from tailspend.ledger.rates import PriceOverride, Rate
from tailspend.ledger.records import DAY_MS, EARLIEST_MS, EPOCH, from_ms, to_ms

PerMillion = dict[str, Decimal]

BUCKETS = ("input", "cache_write", "cache_write_1h", "cache_read", "output")
PLACES = Decimal("1e-12")
VARIANTS = {
    "batch": {"processing": "batch"},
    "fast": {"speed": "fast", "service_tier": "fast"},
    "flex": {"service_tier": "flex"},
    "priority": {"service_tier": "priority"},
    "ultrafast": {"service_tier": "ultrafast"},
}

# From Anthropic's price list, where genai-prices 0.4.2 has nothing.
BATCH = Decimal("0.5")
FAST = {"claude-opus-4-6": Decimal(6), "claude-opus-4-7": Decimal(6)}
REGIONAL = Decimal("1.1")  # US-only inference, and cloud regions from the 4.5 models on
BEFORE_REGIONAL = re.compile(r"claude-([23v]|\w+-4-[01]$)")
TIERS_LIKE = {"claude-sonnet-4-0": "claude-sonnet-4-5"}


def rates_for(model_id: str, mode: str, overrides: Mapping[str, PriceOverride]) -> list[Rate]:
    """Every rate of a model in a mode. An unknown model gets one row without prices."""
    model = identify(model_id)
    override = overrides.get(model_id) or next(
        (given for name, given in overrides.items() if _covers(name, model)), None
    )
    if override and override.like:
        model = identify(override.like)
        if not model.info:
            raise TailspendError(f'[prices] like = "{override.like}": no such model is listed.')
    info = identify(TIERS_LIKE[model.name]).info if model.name in TIERS_LIKE else model.info
    blank = Rate(model_id, mode, model.name, model.provider, is_override=override is not None)
    rates = []
    for span in _spans(info, blank):
        listed = _list_prices(model, info, span) if info else {}
        rates.append(_per_token(span, _overridden(listed, override) if override else listed))
    return rates


def _covers(name: str, model: Model) -> bool:
    """An override under a model's plain name covers its dated and cloud ids too."""
    return name.lower() == model.name


def _spans(info: types.ModelInfo | None, whole: Rate) -> Iterator[Rate]:
    """Cut at every date, time of day and prompt size at which any price changes."""
    days, hours, sizes = set(), set(), set()
    for entry in _entries(info) if info else ():
        match entry.constraint:
            case types.StartDateConstraint(start_date=day):
                days.add(to_ms(datetime.combine(day, time())))
            case types.TimeOfDateConstraint(start_time=start, end_time=end):
                hours |= {to_ms(datetime.combine(EPOCH, at)) % DAY_MS for at in (start, end)}
        for price in vars(entry.prices).values():
            if isinstance(price, types.TieredPrices):
                sizes |= {tier.start for tier in price.tiers}
    for dates, clock, tier in product(
        pairwise([whole.from_ms, *sorted(days), whole.until_ms]),
        pairwise([*sorted(hours | {0}), whole.until_day_ms]),
        pairwise([whole.above_tokens, *sorted(sizes), whole.up_to_tokens]),
    ):
        yield whole._replace(
            from_ms=dates[0],
            until_ms=dates[1],
            from_day_ms=clock[0],
            until_day_ms=clock[1],
            above_tokens=tier[0],
            up_to_tokens=tier[1],
        )


def _entries(info: types.ModelInfo) -> list[types.ConditionalPrice | types.PriceVariant]:
    if isinstance(info.prices, list):
        return [*info.prices, *(info.price_variants or ())]
    return [types.ConditionalPrice(prices=info.prices), *(info.price_variants or ())]


def _list_prices(model: Model, info: types.ModelInfo, span: Rate) -> PerMillion:
    at = from_ms(max(span.from_ms, EARLIEST_MS) + span.from_day_ms)
    prices = _in_tier(info.get_prices(at), span)
    words = span.mode.split()
    for word in VARIANTS.keys() & words:
        factors = _variant_factors(info, word, at, span) or _usual_factors(model, word)
        if not factors:
            return {}  # a faster tier at an unknown premium
        prices = {name: price * factors.get(name, 1) for name, price in prices.items()}
    if "us" in words or (model.is_regional and not BEFORE_REGIONAL.match(model.name)):
        prices |= {name: prices[name] * REGIONAL for name in BUCKETS if name in prices}
    return prices


def _variant_factors(info: types.ModelInfo, word: str, at: datetime, span: Rate) -> PerMillion:
    """A variant's prices over the standard ones.

    The library dates a variant from when it was first recorded, so earlier calls take that ratio.
    """
    context = VARIANTS[word]
    starts = [
        to_ms(datetime.combine(getattr(variant.constraint, "start_date", EPOCH), time()))
        for variant in info.price_variants or ()
        if variant.when.items() <= context.items()
    ]
    if not starts:
        return {}
    at = max(at, from_ms(min(starts)))
    standard = _in_tier(info.get_prices(at), span)
    varied = _in_tier(info.get_prices(at, context), span)
    return {name: varied[name] / price for name, price in standard.items() if price}


def _usual_factors(model: Model, word: str) -> PerMillion:
    if word == "priority" and model.name.startswith("claude"):
        factor: Decimal | None = Decimal(1)  # paid for by commitment, not by a premium
    else:
        factor = {"batch": BATCH, "flex": BATCH, "fast": FAST.get(model.name)}.get(word)
    return dict.fromkeys(BUCKETS, factor) if factor else {}


def _in_tier(listed: types.ModelPrice, span: Rate) -> PerMillion:
    prices = {}
    for name in BUCKETS:
        price = getattr(listed, f"{name}_mtok")
        if isinstance(price, types.TieredPrices):
            passed = [tier.price for tier in price.tiers if tier.start <= span.above_tokens]
            price = passed[-1] if passed else price.base
        if price is not None:
            prices[name] = price
    if isinstance(listed.web_searches_kcount, Decimal):
        prices["web_search"] = listed.web_searches_kcount * 1000
    return prices


def _overridden(listed: PerMillion, override: PriceOverride) -> PerMillion:
    given = {name: rate for name in BUCKETS if (rate := getattr(override, name)) is not None}
    if not listed and "output" not in given:
        return {}
    return {name: price * override.multiplier for name, price in (listed | given).items()}


def _per_token(span: Rate, prices: PerMillion) -> Rate:
    if "input" not in prices:
        return span
    # A provider that lists no cache price charges cached tokens as input.
    write = prices.get("cache_write", prices["input"])
    usual = {"cache_write": write, "cache_write_1h": write, "cache_read": prices["input"]}
    complete = {"output": Decimal(0), "web_search": Decimal(0)} | usual | prices
    rates: dict[str, Any] = {
        f"{name}_rate": (price / 10**6).quantize(PLACES) for name, price in complete.items()
    }
    return span._replace(**rates)
