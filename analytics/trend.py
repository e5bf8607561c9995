"""A report's period against the period of the same length before it."""

from dataclasses import dataclass
from datetime import datetime

from tailspend.analytics import words
from tailspend.analytics.overview import overview
from tailspend.analytics.previous import growth, two_periods
from tailspend.analytics.reported import SLOT_MS
from tailspend.analytics.scope import Scope
from tailspend.analytics.usage import TOKENS
from tailspend.ledger.records import DAY_MS, to_ms
from tailspend.ledger.store import Db


@dataclass(frozen=True)
class Amount:
    tokens: int
    cost_usd: float

    @property
    def written(self) -> str:
        """In dollars, or in tokens where there are none."""
        if self.tokens and not self.cost_usd:
            return f"{words.tokens(self.tokens)} tokens"
        return words.usd(self.cost_usd)

    @property
    def signed(self) -> str:
        return ("+" if (self.cost_usd or self.tokens) > 0 else "") + self.written

    def __bool__(self) -> bool:
        return bool(self.tokens or self.cost_usd)


@dataclass(frozen=True, kw_only=True)
class Trend:
    period_s: float
    current: Amount
    previous: Amount
    growth: float  # 0.25 is a quarter more

    @property
    def sentence(self) -> str:
        length = words.duration(self.period_s).removeprefix("1 ")
        way = f"{'up' if self.growth > 0 else 'down'} {words.percent(abs(self.growth))}"
        return (
            f"Spend is {'level' if abs(self.growth) < 0.005 else way}: {self.current.written} in "
            f"the latest {length}, against {self.previous.written} in the {length} before."
        )


def trend(db: Db, scope: Scope, since: datetime | None, now: datetime) -> Trend | None:
    """Both periods as the ledger now has them. None if the earlier one has no spend."""
    # Exports lag and hold whole days, and a first report has no period: these go by days.
    if since and scope.basis == "logged":
        start_ms = to_ms(since) // SLOT_MS * SLOT_MS
        length_ms = max(round((to_ms(now) - to_ms(since)) / SLOT_MS), 1) * SLOT_MS
        spans = (start_ms, to_ms(now)), (start_ms - length_ms, start_ms)
        chosen = [f"basis = 'logged' and slot_ms >= {a} and slot_ms < {b}" for a, b in spans]
    elif periods := two_periods(scope, head := overview(db, scope)):
        length_ms = periods.days * DAY_MS
        chosen = [one.totals(head.basis) for one in (periods.current, periods.previous)]
    else:
        return None
    current, previous = (_spent(db, scope, condition) for condition in chosen)
    measure = "cost_usd" if current.cost_usd or previous.cost_usd else "tokens"
    change = growth(getattr(current, measure), getattr(previous, measure))
    if change is None:
        return None
    return Trend(period_s=length_ms / 1000, current=current, previous=previous, growth=change)


def _spent(db: Db, scope: Scope, chosen: str) -> Amount:
    query = f"select sum({TOKENS}) as tokens, sum(cost_usd) as cost_usd from totals where {chosen}"
    row = db.rows(query, **scope.params)[0]
    return Amount(row["tokens"] or 0, float(row["cost_usd"] or 0))
