"""The alerts of jobs that spike, keep failing or miss a run."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise

from tailspend.analytics import words
from tailspend.analytics.alerts import Alert
from tailspend.analytics.job_runs import load_runs
from tailspend.analytics.jobs import Job, jobs
from tailspend.analytics.reported import scope_from
from tailspend.analytics.rules import Rules
from tailspend.analytics.scope import Scope
from tailspend.analytics.timetable import timed, timetable
from tailspend.ledger.records import from_ms, to_ms
from tailspend.ledger.store import Db


def job_alerts(db: Db, rules: Rules, tz: str, since: datetime, now: datetime | None) -> list[Alert]:
    """For trouble since then. `now` decides which jobs are overdue, as in `jobs`."""
    scope = scope_from(Scope(tz=tz), since)
    found = jobs(db, scope, rules, now).jobs
    gaps = _gaps(db, scope, rules) if any(job.missed_runs for job in found) else []
    return [*gaps, *(alert for job in found for alert in _of_job(job, since, now))]


def _of_job(job: Job, since: datetime, now: datetime | None) -> Iterator[Alert]:
    texts = {finding.kind: finding.text for finding in job.findings}
    if "failing" in texts and job.runs:
        topic = f"failing {job.job} {job.last_success_at}"
        yield Alert(topic=topic, at=job.last_run_at, text=f"Job {texts['failing']}")
    if now and job.overdue_runs and job.period_s:
        is_fresh = (job.overdue_runs - 1) * job.period_s <= (now - since).total_seconds()
        if is_fresh:
            yield _missed(job.job, to_ms(job.last_run_at), now, f"Job {texts['overdue']}")
    for run in job.spikes:
        cost, usual = words.usd(run.cost_usd), words.usd(run.usual_usd)
        text = f"Job {job.job} spiked: a run cost {cost}, against its usual {usual}."
        # A transcript can move a run's time, and resumed runs share their session.
        yield Alert(topic=f"spike {job.job} {run.session_id} {cost}", at=run.ended_at, text=text)


def _gaps(db: Db, scope: Scope, rules: Rules) -> Iterator[Alert]:
    """Runs that were missed while nothing looked, by a job that has run again since."""
    for job, runs in load_runs(db, scope, rules.thresholds):
        if table := timetable(runs, scope.zone("logged"), rules.thresholds):
            for before, after in pairwise(timed(runs)):
                if after.is_counted and (count := table.missed_between(before, after)):
                    text = f"Job {job} missed {words.count(count, 'run')}, and has run again."
                    yield _missed(job, before.ended_ms, from_ms(after.started_ms), text)


def _missed(job: str, last_run_ms: int, at: datetime, text: str) -> Alert:
    """A gap is known by the run before it, so it fires once whether it is open or closed."""
    return Alert(topic=f"missed {job}", level=last_run_ms, at=at, text=text)
