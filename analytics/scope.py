"""Which spend a report covers."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal
from zoneinfo import ZoneInfo, available_timezones

from tailspend.ledger.errors import TailspendError
from tailspend.ledger.rates import FOREVER
from tailspend.ledger.records import to_ms, undated

Basis = Literal["logged", "billed"]
Dimension = Literal["session", "model", "project", "job", "user", "machine", "key"]

COLUMNS: dict[Dimension, str] = {
    "session": "session_id",
    "model": "model",
    "project": "project",
    "job": "job",
    "user": "user_name",
    "machine": "machine",
    "key": "api_key",
}


@dataclass(frozen=True, kw_only=True)
class Scope:
    since: date | None = None
    until: date | None = None  # included
    tz: str = "UTC"
    basis: Basis | None = None  # None takes logged spend if there is any
    project: str | None = None  # its full name, or the last part of its path
    model: str | None = None  # any part of its name

    def __post_init__(self) -> None:
        zone_named(self.tz)
        if self.since and self.until and self.since > self.until:
            raise TailspendError(f"The period starts on {self.since}, after its end, {self.until}.")

    def zone(self, basis: Basis) -> tzinfo:
        """Providers cut their days in UTC, and a day's total cannot be cut again."""
        return UTC if basis == "billed" else zone_named(self.tz)

    def chosen(self, basis: Basis, at: str = "slot_ms") -> str:
        """The SQL condition for the days, project and model. Bind `params` with it."""
        zone, conditions = self.zone(basis), ["true"]
        if self.since:
            conditions.append(f"{at} >= {day_start_ms(self.since, zone)}")
        if self.until:
            conditions.append(f"{at} < {day_start_ms(self.until, zone, days_later=1)}")
        if self.project:
            conditions.append(
                "(project = $project"
                " or right(replace(project, chr(92), '/'), length($project) + 1) = '/' || $project)"
            )
        if self.model:
            conditions.append("contains(model, $model)")
        return " and ".join(conditions)

    def totals(self, basis: Basis) -> str:
        """The SQL condition for rows of `totals`."""
        return f"(basis = '{basis}' and {self.chosen(basis)})"

    @property
    def params(self) -> dict[str, object]:
        return {"project": self.project, "model": self.model and undated(self.model.lower())}


def zone_named(name: str) -> ZoneInfo:
    """In any letter case. The zone's `key` has the proper one."""
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(name)
    if key := next((key for key in available_timezones() if key.lower() == name.lower()), None):
        return ZoneInfo(key)
    raise TailspendError(f'"{name}" is not a time zone. Give a name such as UTC or Asia/Tokyo.')


def day_start_ms(day: date, zone: tzinfo, days_later: int = 0) -> int:
    try:
        return to_ms(datetime.combine(day + timedelta(days_later), time(), zone))
    except OverflowError:
        return FOREVER


def page(limit: int | None, offset: int = 0) -> str:
    """The SQL that cuts a page from ordered rows."""
    return ("" if limit is None else f"limit {limit:d} ") + (f"offset {offset:d}" if offset else "")
