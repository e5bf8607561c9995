"""Where this month's spend is heading."""

from dataclasses import dataclass, replace
from datetime import datetime

from tailspend.analytics.calendar import next_start
from tailspend.analytics.engine import Engine
from tailspend.analytics.scope import Basis, Scope, day_start_ms
from tailspend.ledger.records import DAY_MS, to_ms

PACE_DAYS = 7


@dataclass(frozen=True)
class Projection:
    month: str  # its name
    spent_usd: float
    daily_usd: float  # the recent pace
    projected_usd: float


def projection(db: Engine, scope: Scope, basis: Basis, now: datetime) -> Projection:
    """The month so far, and the rest of it at the last week's pace, whatever the scope's days.

    A ledger younger than a week has its pace taken over its own age, and at least over a day.
    Exports lag, so a bill that reaches into this month is carried on from its last day.
    """
    zone, now_ms = scope.zone(basis), to_ms(now)
    month = now.astimezone(zone).date().replace(day=1)
    end_ms = day_start_ms(next_start(month, "month"), zone)
    chosen = replace(scope, since=None, until=None).totals(basis)
    if basis == "billed":
        last_ms = db.rows("select max(slot_ms) as ms from totals where basis = 'billed'")[0]["ms"]
        if last_ms and last_ms >= day_start_ms(month, zone):
            now_ms = min(now_ms, (last_ms // DAY_MS + 1) * DAY_MS)
    row = db.rows(
        f"""
        select
            sum(case when slot_ms >= {day_start_ms(month, zone)} then cost_usd end) as month_usd,
            sum(case when slot_ms >= {now_ms - PACE_DAYS * DAY_MS} then cost_usd end) as recent_usd,
            min(started_ms) as started_ms
        from totals
        where {chosen} and slot_ms < {end_ms}
        """,
        **scope.params,
    )[0]
    age_days = (now_ms - (row["started_ms"] or now_ms)) / DAY_MS
    spent = float(row["month_usd"] or 0)
    daily = float(row["recent_usd"] or 0) / min(max(age_days, 1), PACE_DAYS)
    return Projection(f"{month:%B}", spent, daily, spent + daily * (end_ms - now_ms) / DAY_MS)
