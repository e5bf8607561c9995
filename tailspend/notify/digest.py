"""Gathering everything that a report tells."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import PurePath
from typing import get_args

from tailspend.analytics.files import files, trouble
from tailspend.analytics.findings import Finding, FindingKind, Remedy, Target
from tailspend.analytics.jobs import Job, jobs
from tailspend.analytics.reported import is_running, last_reported, scope_from
from tailspend.analytics.rules import Rules
from tailspend.analytics.savings import savings
from tailspend.analytics.scope import Scope
from tailspend.analytics.unreported import Change, changes
from tailspend.home import Home
from tailspend.ledger.store import Db
from tailspend.limits.gauge import Standing
from tailspend.limits.standings import standings
from tailspend.limits.stops import Stop, stops
from tailspend.settings import Settings

LISTED_FILES, LISTED_REMEDIES = 5, 3
RETIRED = timedelta(days=30)  # a job that is overdue for longer is no news any more


@dataclass(frozen=True)
class Refusal:
    name: str  # without its folder, which a reader elsewhere has no need to see
    reason: str


@dataclass(frozen=True)
class Advice:
    headline: str
    is_bounded: bool  # only the dearest sessions were replayed
    remedies: list[Remedy]


@dataclass(frozen=True, kw_only=True)
class Digest:
    headline: str
    scope: Scope
    made_at: datetime
    since: datetime | None  # when the report that this one goes on from was made
    changes: list[Change]  # empty if there is nothing to report
    savings: Advice | None
    job_findings: list[Finding]
    limits: list[Standing]  # those near their end
    stops: list[Stop]
    file_trouble: str | None
    refusals: list[Refusal]


def digest(db: Db, home: Home | None, settings: Settings, scope: Scope, now: datetime) -> Digest:
    """Leaves the changes staged. Without a home, as for a throwaway ledger, there are no limits."""
    since = last_reported(db, now) if is_running(scope) else None
    period = scope_from(scope, since) if since else scope
    found = changes(db, scope, since, now, settings.report.top)
    has_sessions = any(one.basis == "logged" and one.count for one in found)
    home = home if is_running(scope) else None
    used = standings(db, home, settings, now) if home else []
    file_trouble = trouble(db)
    return Digest(
        headline=found[0].headline if found else _nothing(since),
        scope=scope,
        made_at=now,
        since=since,
        changes=found,
        savings=_advice(db, period, settings.rules) if has_sessions else None,
        job_findings=_job_findings(db, period, settings.rules, since and now),
        limits=[one for one in used if one.share >= settings.alerts.limit_share],
        stops=[one for one in stops(home)[::-1] if not since or one.at > since] if home else [],
        file_trouble=file_trouble,
        refusals=_refusals(db) if file_trouble else [],
    )


def _advice(db: Db, period: Scope, rules: Rules) -> Advice | None:
    """One remedy for each target, since its others overlap it and a reader would add them up."""
    report = savings(db, period, rules)
    firsts: dict[Target, Remedy] = {}
    for remedy in report.remedies:
        firsts.setdefault(remedy.target, remedy)
    best = list(firsts.values())[:LISTED_REMEDIES]
    return Advice(report.headline, report.is_bounded, best) if best else None


def _job_findings(db: Db, period: Scope, rules: Rules, now: datetime | None) -> list[Finding]:
    """Work that is not getting done comes before waste."""
    findings = [
        finding
        for job in jobs(db, period, rules, now).jobs
        if job.runs or not now or (now - job.last_run_at).total_seconds() < _patience_s(job)
        for finding in job.findings
    ]
    return sorted(findings, key=lambda finding: get_args(FindingKind).index(finding.kind))


def _patience_s(job: Job) -> float:
    return RETIRED.total_seconds() + (job.period_s or 0)


def _nothing(since: datetime | None) -> str:
    return "Nothing new since the last report" if since else "No spend to report"


def _refusals(db: Db) -> list[Refusal]:
    return [
        Refusal(PurePath(file.path).name, file.problems[0].reason)
        for file in files(db, LISTED_FILES).files
        if file.is_refused
    ]
