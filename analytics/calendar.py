"""Cutting time into the days, weeks and months of a time zone."""

from collections.abc import Iterator
from datetime import date, timedelta
from typing import Literal

Period = Literal["day", "week", "month"]


def period_start(day: date, period: Period) -> date:
    """Weeks start on Monday."""
    if period == "week":
        return day - timedelta(day.weekday())
    return day.replace(day=1) if period == "month" else day


def next_start(start: date, period: Period) -> date:
    return period_start(start + timedelta({"day": 1, "week": 7, "month": 31}[period]), period)


def periods(first: date, last: date, period: Period) -> Iterator[tuple[date, date]]:
    """The first day of each period that touches these days, and the first day after it."""
    start = period_start(first, period)
    while start <= last:
        yield start, next_start(start, period)
        start = next_start(start, period)
