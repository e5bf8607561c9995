"""Rates in the form that a replay needs: for one model at one time, at every prompt size."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from tailspend.analytics.engine import Engine
from tailspend.analytics.rules import Rules
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.rates import Rate
from tailspend.ledger.records import DAY_MS

SLOT_MS = 900_000  # no price changes within a quarter of an hour


class Prices(Struct, frozen=True, gc=False):
    """Dollars per token up to a prompt size. `above` takes over from there."""

    model: str
    up_to_tokens: int
    above: "Prices | None"
    input: float
    write: float
    write_1h: float
    read: float
    output: float

    def cost(self, raw: int, write: int, read: int, output: int, long_write_share: float) -> float:
        if raw + write + read > self.up_to_tokens and self.above:
            return self.above.cost(raw, write, read, output, long_write_share)
        write_rate = self.write + long_write_share * (self.write_1h - self.write)
        return raw * self.input + write * write_rate + read * self.read + output * self.output

    def tier(self, context_tokens: int) -> "Prices":
        is_above = context_tokens > self.up_to_tokens
        return self.above.tier(context_tokens) if is_above and self.above else self


class Tariff:
    """One model's prices through time."""

    def __init__(self, rates: Iterable[Rate]) -> None:
        self._rates = sorted(rates, key=lambda rate: -rate.up_to_tokens)
        self._known: dict[int, Prices | None] = {}
        self.model = self._rates[0].model

    def at(self, at_ms: int) -> Prices | None:
        """None where the model is unpriced."""
        slot = at_ms // SLOT_MS
        if slot not in self._known:
            self._known[slot] = self._chain(at_ms)
        return self._known[slot]

    def _chain(self, at_ms: int) -> Prices | None:
        prices = None
        for rate in self._rates:
            is_in_hours = rate.from_day_ms <= at_ms % DAY_MS < rate.until_day_ms
            if (
                is_in_hours
                and rate.from_ms <= at_ms < rate.until_ms
                and rate.input_rate is not None
            ):
                prices = Prices(
                    rate.model,
                    rate.up_to_tokens,
                    prices,
                    input=float(rate.input_rate),
                    write=float(rate.cache_write_rate or 0),
                    write_1h=float(rate.cache_write_1h_rate or 0),
                    read=float(rate.cache_read_rate or 0),
                    output=float(rate.output_rate or 0),
                )
        return prices


class PriceBook:
    """The tariffs of the ledger's models, by id and mode."""

    def __init__(self, db: Engine) -> None:
        spans = defaultdict(list)
        for row in db.rows("select * from rates"):
            spans[row["model_id"], row["mode"]].append(Rate(**row))
        self.tariffs = {key: Tariff(rates) for key, rates in spans.items()}

    def named(self, model: str, rules: Rules, at_ms: int) -> Tariff:
        """The standard tariff of any priced model, whether or not the ledger has met it."""
        met = (one for (_, mode), one in sorted(self.tariffs.items()) if not mode)
        if not (tariff := next((one for one in met if one.model == model), None)):
            from tailspend.ledger.prices import rates_for  # slow to import, and seldom needed

            tariff = Tariff(rates_for(model, "", rules.prices))
        if not tariff.at(at_ms):
            raise TailspendError(
                f'"{model}" has no known price. Give a full name such as claude-haiku-4-5, '
                "or give its rates under [prices] in the settings."
            )
        return tariff

    def cheaper_than(self, model: str, at_ms: int) -> str | None:
        """The next cheaper model of the same family, among those that the ledger has met."""
        family = model.partition("-")[0]
        rates = {
            tariff.model: prices.output
            for (_, mode), tariff in self.tariffs.items()
            if not mode and tariff.model.startswith(family) and (prices := tariff.at(at_ms))
        }
        cheaper = [(rate, name) for name, rate in rates.items() if rate < rates.get(model, 0)]
        return max(cheaper)[1] if cheaper else None
