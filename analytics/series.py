"""Spend over time, in few enough parts and periods to draw."""

from dataclasses import dataclass, replace
from datetime import date

from tailspend.analytics.calendar import Period, periods
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.overview import overview
from tailspend.analytics.scope import COLUMNS, Dimension, Scope, day_start_ms
from tailspend.analytics.usage import BUCKETS, TOKENS
from tailspend.ledger.store import Row

PERIODS = 120


@dataclass(frozen=True)
class Slice:
    period: date  # its first day
    part: str | None  # a bucket, or one of the named values; None for all the rest
    cost_usd: float
    tokens: int


@dataclass(frozen=True)
class Series:
    periods: list[date]  # the latest ones, with none left out between
    is_cut: bool  # there are earlier ones
    slices: list[Slice]


def series(
    db: Engine,
    scope: Scope,
    period: Period,
    by: Dimension | None = None,
    named: tuple[str, ...] = (),
) -> Series:
    """Split among the `named` values of a dimension, or else by bucket."""
    head = overview(db, scope)
    if not (head.first_day and head.last_day):
        return Series([], False, [])
    every = list(periods(head.first_day, head.last_day, period))
    spans, zone = every[-PERIODS:], scope.zone(head.basis)
    latest = replace(scope, since=max(spans[0][0], head.first_day))
    query = sql(
        "spend",
        periods=", ".join(
            f"(date '{start}', {day_start_ms(start, zone)}, {day_start_ms(end, zone)})"
            for start, end in spans
        ),
        key="period",
        part=f"case when {COLUMNS[by]} in $named then {COLUMNS[by]} end"
        if by and named
        else "null",
        order="key,",
        chosen=latest.totals(head.basis),
        sums=sql("sums"),
        tokens=TOKENS,
        page="",
    )
    rows = db.rows(query, named=list(named), **scope.params)
    slices = [one for row in rows for one in (_whole if by else _buckets)(row)]
    return Series([start for start, _ in spans], every != spans, slices)


def _whole(row: Row) -> list[Slice]:
    tokens = sum(row[f"{bucket}_tokens"] for bucket in BUCKETS)
    return [Slice(row["key"], row["part"], float(row["cost_usd"] or 0), tokens)]


def _buckets(row: Row) -> list[Slice]:
    rest = (row["cost_usd"] or 0) - sum(row[f"{bucket}_usd"] for bucket in BUCKETS)
    return [
        *(
            Slice(row["key"], bucket, float(row[f"{bucket}_usd"]), row[f"{bucket}_tokens"])
            for bucket in BUCKETS
        ),
        Slice(row["key"], "other", float(round(rest, 8)), 0),
    ]
