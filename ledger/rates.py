"""What a token costs: the types for prices. They are cheap to import; finding prices is not."""

from decimal import Decimal
from typing import NamedTuple

from msgspec import Struct

from tailspend.ledger.records import MAX_COUNT

MAX_RATE_USD = 100_000
FOREVER = 2**62


class PriceOverride(Struct, frozen=True, forbid_unknown_fields=True):
    """The user's price for a model, in dollars per million tokens. What is left out stays list."""

    input: Decimal | None = None
    cache_write: Decimal | None = None
    cache_write_1h: Decimal | None = None
    cache_read: Decimal | None = None
    output: Decimal | None = None
    like: str | None = None  # take the list prices of this model
    multiplier: Decimal = Decimal(1)

    def __post_init__(self) -> None:
        rates = (self.input, self.cache_write, self.cache_write_1h, self.cache_read, self.output)
        for rate in (*rates, self.multiplier):
            if rate is not None and not (rate.is_finite() and 0 <= rate <= MAX_RATE_USD):
                raise ValueError(f"a rate must lie between 0 and {MAX_RATE_USD:,}")


class Rate(NamedTuple):
    """Dollars per token for one model and mode, within a span of dates, hours and prompt sizes.

    A model's spans cover every call exactly once. The rates are None where it is unpriced.
    """

    model_id: str
    mode: str
    model: str
    provider: str
    is_override: bool = False
    from_ms: int = -FOREVER
    until_ms: int = FOREVER
    from_day_ms: int = 0  # the UTC time of day, for off-peak prices
    until_day_ms: int = FOREVER
    above_tokens: int = -1
    up_to_tokens: int = 10 * MAX_COUNT
    input_rate: Decimal | None = None
    cache_write_rate: Decimal | None = None
    cache_write_1h_rate: Decimal | None = None
    cache_read_rate: Decimal | None = None
    output_rate: Decimal | None = None
    web_search_rate: Decimal | None = None
