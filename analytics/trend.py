"""A report's period against the period of the same length before it."""

from dataclasses import dataclass, replace
from datetime import datetime

from tailspend.analytics import words
from tailspend.analytics.scope import Basis, Scope, day_start_ms
from tailspend.analytics.usage import TOKENS, share
from tailspend.ledger.records import DAY_MS, to_ms
from tailspend.ledger.store import Db

SLOT_MS = 900_000
FIRST_PERIOD_MS = 7 * DAY_MS  # what a first report compares, having no period of its own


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
    def length(self) -> str:
        return words.duration(self.period_s).removeprefix("1 ")

    @property
    def direction(self) -> str:
        if abs(self.growth) < 0.005:
            return "level"
        if self.growth >= 2:
            return f"up {self.growth + 1:,.1f}×"
        return f"{'up' if self.growth > 0 else 'down'} {words.percent(abs(self.growth))}"


def trend(
    db: Db, scope: Scope, basis: Basis, since: datetime | None, now: datetime
) -> Trend | None:
    """Both periods as the ledger now has them. None if the earlier one has no spend."""
    start, length, end = _period(db, scope, basis, since, now)
    query = f"""
        select slot_ms >= {start} as is_current, sum({TOKENS}) as tokens, sum(cost_usd) as cost_usd
        from totals
        where {replace(scope, since=None, until=None).totals(basis)}
            and slot_ms >= {start - length} and slot_ms < {end}
        group by is_current
    """
    amounts = {
        row["is_current"]: Amount(row["tokens"], float(row["cost_usd"] or 0))
        for row in db.rows(query, **scope.params)
    }
    current, previous = (amounts.get(is_current, Amount(0, 0)) for is_current in (True, False))
    if current.cost_usd or previous.cost_usd:
        ratio = share(current.cost_usd, previous.cost_usd)
    else:
        ratio = share(current.tokens, previous.tokens)
    if ratio is None:
        return None
    return Trend(period_s=length / 1000, current=current, previous=previous, growth=ratio - 1)


def _period(
    db: Db, scope: Scope, basis: Basis, since: datetime | None, now: datetime
) -> tuple[int, int, int]:
    """Its start, its length and its end, in milliseconds."""
    zone, step = scope.zone(basis), DAY_MS if basis == "billed" else SLOT_MS
    if scope.since:
        start = day_start_ms(scope.since, zone)
        end = day_start_ms(scope.until, zone, days_later=1) if scope.until else to_ms(now)
        return start, max(end - start, step), end
    length = max(round((to_ms(now) - to_ms(since)) / step), 1) * step if since else FIRST_PERIOD_MS
    if since and basis == "logged":
        return to_ms(since) // step * step, length, to_ms(now)
    # Exports lag, and so may the logs of a first report: end where the spend does.
    last = db.value(f"select max(slot_ms) from totals where {scope.totals(basis)}", **scope.params)
    end = (last // step + 1) * step
    return end - length, length, end
