"""Everything that calls for an alert at this moment, whether or not it has fired already."""

from collections.abc import Iterator
from datetime import datetime

from tailspend.analytics import words
from tailspend.analytics.alerts import Alert, reread_alerts
from tailspend.analytics.job_alerts import job_alerts
from tailspend.analytics.scope import zone_named
from tailspend.ledger.records import EPOCH
from tailspend.ledger.store import Db
from tailspend.limits.standings import standings
from tailspend.limits.stops import stops
from tailspend.workspace import Workspace


def standing_alerts(db: Db, workspace: Workspace, since: datetime, now: datetime) -> list[Alert]:
    """The gravest first. What came to rest before `since` is history, and is left out."""
    settings = workspace.settings
    stopped = [stop for stop in stops(workspace.home) if stop.at >= since]
    # Looking at all history, as the demo does, every job would seem overdue.
    job_clock = None if since == EPOCH else now
    return [
        *(Alert(topic=f"stop {stop.id}", at=stop.at, text=stop.text) for stop in stopped),
        *_limit_alerts(db, workspace, since, now),
        *reread_alerts(db, settings.thresholds.reread_alert_tokens, since),
        *job_alerts(db, settings.rules, settings.zone_name, since, job_clock),
    ]


def _limit_alerts(db: Db, workspace: Workspace, since: datetime, now: datetime) -> Iterator[Alert]:
    settings = workspace.settings
    first_day = since.astimezone(zone_named(settings.zone_name)).date()
    for one in standings(db, workspace.home, settings, now):
        is_recent = one.last_used_on and one.last_used_on >= first_day
        if is_recent and one.share >= settings.alerts.limit_share:
            state = "is spent" if one.is_spent else f"is {words.percent(one.share)} used"
            text = f"{one.label}: the limit {state}, at {one.text}."
            yield Alert(topic=f"limit {one.id}", level=1 + one.is_spent, at=now, text=text)
