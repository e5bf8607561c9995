"""The days before a period, to set any of its reports against."""

from dataclasses import dataclass, replace
from datetime import date, timedelta

from tailspend.analytics.overview import Overview
from tailspend.analytics.scope import Scope
from tailspend.analytics.usage import share

WEEK_DAYS = 7


@dataclass(frozen=True)
class TwoPeriods:
    current: Scope
    previous: Scope  # as many days, ending the day before
    days: int
    is_whole: bool  # `current` is all that was asked for, not just its latest week


def two_periods(scope: Scope, head: Overview) -> TwoPeriods | None:
    """A period with no start has nothing before it, so its latest week stands in.

    None where there is no spend.
    """
    if not head.last_day:
        return None
    until = (scope.since and scope.until) or head.last_day
    days = (until - scope.since).days + 1 if scope.since else WEEK_DAYS
    previous = _ending(scope, head, until - timedelta(days), days)
    current = scope if scope.since else _ending(scope, head, until, days)
    return TwoPeriods(current, previous, days, is_whole=current is scope)


def growth(now: float, before: float) -> float | None:
    """0.25 is a quarter more. None where there was nothing before."""
    return share(now - before, abs(before))


def points(now: float, before: float) -> float:
    """How far a share moved, in percentage points."""
    return 100 * (now - before)


def _ending(scope: Scope, head: Overview, until: date, days: int) -> Scope:
    return replace(scope, since=until - timedelta(days - 1), until=until, basis=head.basis)
