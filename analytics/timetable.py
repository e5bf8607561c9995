"""When a job is due, as its own runs show."""

from collections import Counter
from dataclasses import dataclass
from datetime import tzinfo
from itertools import pairwise
from statistics import median

from tailspend.analytics.job_runs import Run
from tailspend.analytics.rules import Thresholds
from tailspend.ledger.records import DAY_MS, MILLISECOND, TimeSource, from_ms

HOUR_MS, WEEK_MS = 3_600_000, 7 * DAY_MS
WEEKEND = {2, 3}  # days since 1970, a Thursday, modulo 7


@dataclass(frozen=True)
class Timetable:
    """A period, and the weekdays and hours at which the job never runs."""

    period_ms: float
    offset_ms: int  # of local time
    days_off: frozenset[int]
    hours_off: frozenset[int]

    def due(self, last_ms: int, periods: int) -> int:
        """How many runs fall due in so many periods after one."""
        if periods <= 0 or not (self.days_off or self.hours_off):
            return max(periods, 0)
        per_week = max(round(WEEK_MS / self.period_ms), 1)
        weeks, rest = divmod(periods, per_week)
        slots = [
            self._is_on(last_ms + self.offset_ms + round(number * self.period_ms))
            for number in range(1, min(periods, per_week) + 1)
        ]
        return weeks * sum(slots) + sum(slots[:rest])

    def missed_between(self, before: Run, after: Run) -> int:
        periods = round((after.started_ms - before.started_ms) / self.period_ms)
        return self.due(before.started_ms, periods - 1)

    def _is_on(self, local_ms: int) -> bool:
        day, hour = _place(local_ms, self.period_ms)
        return day not in self.days_off and hour not in self.hours_off


def _place(local_ms: int, period_ms: float) -> tuple[int, int]:
    """The weekday and hour. Jobs start on the hour, give or take, so the edges lie earlier."""
    nudged = local_ms + round(min(period_ms / 2, HOUR_MS / 12))
    return nudged // DAY_MS % 7, nudged // HOUR_MS % 24


def timed(runs: list[Run]) -> list[Run]:
    return [run for run in runs if run.time_source < TimeSource.FILE]


def timetable(runs: list[Run], zone: tzinfo, limits: Thresholds) -> Timetable | None:
    """None unless the runs are regular, by the same rule as a thread's wake-ups."""
    starts = [run.started_ms for run in timed(runs)]
    gaps = [after - before for before, after in pairwise(starts)]
    if len(gaps) < limits.schedule_intervals:
        return None
    period = median(gaps)
    regular = sum(abs(gap - period) <= limits.schedule_tolerance * period for gap in gaps)
    if period < limits.schedule_min_seconds * 1000 or 3 * regular < 2 * len(gaps):
        return None
    minutes = round(period / 60_000) * 60_000
    if abs(minutes - period) <= period / 100:  # cron counts in minutes; the rest is jitter
        period = minutes
    offset = (utc := from_ms(starts[-1]).astimezone(zone).utcoffset()) and utc // MILLISECOND
    return _with_time_off(period, offset or 0, starts)


def _with_time_off(period: float, offset: int, starts: list[int]) -> Timetable:
    """A weekend that it sat out is time off; another day, or an hour, only if it did twice."""
    places = {_place(start + offset, period) for start in starts}
    first, last = (starts[0] + offset) // DAY_MS, (starts[-1] + offset) // DAY_MS
    passed = Counter(day % 7 for day in range(first, min(last, first + 14)))
    days = {day for day, times in passed.items() if times > 1 or day in WEEKEND}
    hours = set(range(24)) if period < DAY_MS * 0.9 and last - first > 2 else set()
    days_off = days - {day for day, _ in places} if period < DAY_MS * 1.1 else set()
    hours_off = hours - {hour for _, hour in places}
    if len(hours_off) <= 24 - DAY_MS / max(period, HOUR_MS):  # no more than its period explains
        hours_off = set()
    return Timetable(period, offset, frozenset(days_off), frozenset(hours_off))
