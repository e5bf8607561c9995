"""Gathering everything that a report tells."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import PurePath

from tailspend.analytics.files import files, trouble
from tailspend.analytics.reported import is_running, last_reported
from tailspend.analytics.scope import Scope
from tailspend.analytics.unreported import Change, changes
from tailspend.home import Home
from tailspend.ledger.store import Db
from tailspend.limits.standings import Standing, standings
from tailspend.limits.stops import Stop, stops
from tailspend.settings import Settings

LISTED_FILES = 5


@dataclass(frozen=True)
class Refusal:
    name: str  # without its folder, which a reader elsewhere has no need to see
    reason: str


@dataclass(frozen=True, kw_only=True)
class Digest:
    headline: str
    scope: Scope
    made_at: datetime
    since: datetime | None  # when the report that this one goes on from was made
    changes: list[Change]  # empty if there is nothing to report
    limits: list[Standing]  # those near their end
    stops: list[Stop]
    file_trouble: str | None
    refusals: list[Refusal]


def digest(db: Db, home: Home | None, settings: Settings, scope: Scope, now: datetime) -> Digest:
    """Leaves the changes staged. Without a home, as for a throwaway ledger, there are no limits."""
    since = last_reported(db, now) if is_running(scope) else None
    found = changes(db, scope, since, now, settings.report.top)
    file_trouble = trouble(db)
    has_limits = home and is_running(scope)
    used = standings(db, home, settings, now) if home and has_limits else []
    stopped = stops(home) if home and has_limits else []
    return Digest(
        headline=found[0].headline if found else _nothing(since),
        scope=scope,
        made_at=now,
        since=since,
        changes=found,
        limits=[one for one in used if one.share >= settings.alerts.limit_share],
        stops=[stop for stop in reversed(stopped) if not since or stop.at > since],
        file_trouble=file_trouble,
        refusals=_refusals(db) if file_trouble else [],
    )


def _nothing(since: datetime | None) -> str:
    return "Nothing new since the last report" if since else "No spend to report"


def _refusals(db: Db) -> list[Refusal]:
    return [
        Refusal(PurePath(file.path).name, file.problems[0].reason)
        for file in files(db, LISTED_FILES).files
        if file.is_refused
    ]
