"""Spend by period or by dimension."""

from dataclasses import dataclass
from typing import Literal, get_args

from tailspend.analytics import words
from tailspend.analytics.calendar import Period, periods
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.overview import Overview, overview
from tailspend.analytics.scope import COLUMNS, Dimension, Scope, day_start_ms, page
from tailspend.analytics.sessions import spent
from tailspend.analytics.usage import TOKENS, Usage, share, usage_fields
from tailspend.ledger.store import Row

SpendBy = Literal[Period, Dimension]


@dataclass(frozen=True, kw_only=True)
class SpendRow(Usage):
    key: str | None  # a period's first day, or a dimension's value; None where it has none
    part: str | None  # the value of the dimension that the rows are split by
    share: float | None  # of the cost


@dataclass(frozen=True, kw_only=True)
class SpendReport(Overview):
    headline: str
    by: SpendBy
    split: Dimension | None
    count: int
    rows: list[SpendRow]


def spend(
    db: Engine,
    scope: Scope,
    by: SpendBy = "day",
    split: Dimension | None = None,
    limit: int | None = None,
    offset: int = 0,
) -> SpendReport:
    """Periods come in order, and anything else dearest first."""
    head = overview(db, scope)
    found = _query(db, scope, head, by, split, page(limit, offset))
    rows = [
        SpendRow(
            key=row["key"],
            part=row["part"],
            share=share(row["cost_usd"], head.totals.cost_usd),
            **usage_fields(row),
        )
        for row in found
    ]
    first = found or _query(db, scope, head, by, split, page(1))  # an empty page has no count
    count = first[0]["all_rows"] if first else 0
    can_compare = not split and len(rows) == count > 1
    return SpendReport(
        **vars(head),
        headline=_headline(head, by, rows if can_compare else []),
        by=by,
        split=split,
        count=count,
        rows=rows,
    )


def _query(
    db: Engine, scope: Scope, head: Overview, by: SpendBy, split: Dimension | None, cut: str
) -> list[Row]:
    if not (head.first_day and head.last_day):
        return []
    period: Period = next((one for one in get_args(Period) if one == by), "month")
    zone, is_period = scope.zone(head.basis), by == period
    spans = [
        f"('{start}', {day_start_ms(start, zone)}, {day_start_ms(end, zone)})"
        for start, end in periods(head.first_day, head.last_day, period)
    ]
    query = sql(
        "spend",
        periods=", ".join(spans),
        key=next((column for name, column in COLUMNS.items() if name == by), "period"),
        part=COLUMNS[split] if split else "null",
        order="key," if is_period else "",
        chosen=scope.totals(head.basis),
        sums=sql("sums"),
        tokens=TOKENS,
        page=cut,
    )
    return db.rows(query, **scope.params)


def _headline(head: Overview, by: SpendBy, rows: list[SpendRow]) -> str:
    if not head.first_day:
        return "Nothing was spent."
    days = f"on {head.first_day}"
    if head.first_day != head.last_day:
        days = f"from {head.first_day} to {head.last_day}"
    finding = f"{head.basis.capitalize()} usage {spent(head.totals)} {days}."
    dearest = max(rows, key=lambda row: row.cost_usd or 0, default=None)
    if dearest and dearest.key and dearest.share:
        name = dearest.key[:7] if by == "month" else words.short_id(dearest.key)
        finding += f" The dearest {by}, {name}, made {words.percent(dearest.share)} of it."
    return finding
