"""Each job's runs: what they cost, and what is going wrong with them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from itertools import pairwise, takewhile
from math import fsum
from statistics import median

from tailspend.analytics import words
from tailspend.analytics.findings import Finding
from tailspend.analytics.job_runs import Creep, Run, creep, load_runs, thirds, working
from tailspend.analytics.rules import Rules, Thresholds
from tailspend.analytics.scope import Scope, day_start_ms
from tailspend.analytics.timetable import Timetable, timed, timetable
from tailspend.ledger.records import TimeSource, from_ms, to_ms
from tailspend.ledger.store import Db

SHOWN_RUNS = 200
TREND_RUNS = 6
CLOCK_SLACK_MS = 2000  # a run's end may be stamped to the second, and a little late
HEALTHY = "Those runs show no trouble."
NO_JOBS = (
    "No job has runs here. A job is the name given to `tailspend run --job NAME`, "
    "or a folder of results within a watched folder."
)


@dataclass(frozen=True, slots=True)
class JobRun:
    session_id: str
    started_at: datetime
    ended_at: datetime
    cost_usd: float | None
    is_error: bool
    is_idle: bool
    usual_usd: float | None  # only of a spike: the median of the runs before it


@dataclass(frozen=True, kw_only=True)
class Job:
    """Counts and costs are those of the period. Its state and patterns draw on earlier runs too."""

    job: str
    runs: int
    period_s: float | None  # None unless its runs are regular
    cost_usd: float | None
    median_run_usd: float | None
    trend: float | None  # the last third's cost per run over the first third's
    last_run_at: datetime
    last_success_at: datetime | None
    failures: int
    failures_in_a_row: int
    missed_runs: int  # between its runs
    overdue_runs: int  # since its last
    idle_runs: int
    idle_usd: float
    overlaps: int
    spikes: list[JobRun]
    creep: Creep | None
    findings: list[Finding]  # none for a healthy job
    latest_runs: list[JobRun]


@dataclass(frozen=True, kw_only=True)
class JobsReport:
    headline: str
    timezone: str
    count: int
    jobs: list[Job]  # dearest first
    notes: list[str]


def jobs(
    db: Db,
    scope: Scope,
    rules: Rules,
    now: datetime | None,
    limit: int | None = None,
    offset: int = 0,
) -> JobsReport:
    """`now` decides which jobs are overdue. None takes the latest spend, as suits old files."""
    zone, limits = scope.zone("logged"), rules.thresholds
    now_ms = to_ms(now) if now else db.value("select coalesce(max(at_ms), 0) from runs")
    if scope.until:
        now_ms = min(now_ms, day_start_ms(scope.until, zone, days_later=1))
    histories = [] if scope.basis == "billed" else list(load_runs(db, scope, limits))
    found = [_job(name, runs, zone, now_ms, limits) for name, runs in histories]
    found = [job for job in found if job.runs or job.overdue_runs]
    found.sort(key=lambda job: -(job.cost_usd or 0))
    counted = [run for _, runs in histories for run in runs if run.is_counted]
    return JobsReport(
        headline=_headline(found),
        timezone=str(zone),
        count=len(found),
        jobs=found[offset:][:limit],
        notes=list(_notes(counted)),
    )


def _job(name: str, history: list[Run], zone: tzinfo, now_ms: int, limits: Thresholds) -> Job:
    runs, table = [run for run in history if run.is_counted], timetable(history, zone, limits)
    costs = [run.cost_usd for run in runs if run.cost_usd is not None]
    successes = [run.ended_ms for run in history if not run.is_error]
    first, last = thirds(worked) if len(worked := working(runs)) >= TREND_RUNS else (0, 0)
    pairs = [pair for pair in pairwise(timed(history)) if pair[1].is_counted]
    job = Job(
        job=name,
        runs=len(runs),
        period_s=table.period_ms / 1000 if table else None,
        cost_usd=round(fsum(costs), 9) if costs or not runs else None,
        median_run_usd=median(costs) if costs else None,
        trend=last / first if first else None,
        last_run_at=from_ms(history[-1].ended_ms),
        last_success_at=from_ms(max(successes)) if successes else None,
        failures=sum(run.is_error for run in runs),
        failures_in_a_row=len(list(takewhile(lambda run: run.is_error, reversed(history)))),
        missed_runs=sum(table.missed_between(*pair) for pair in pairs) if table else 0,
        overdue_runs=_overdue(history, table, now_ms, limits) if table else 0,
        idle_runs=sum(run.is_idle for run in runs),
        idle_usd=round(fsum(run.cost_usd or 0 for run in runs if run.is_idle), 9),
        overlaps=_overlaps(history),
        spikes=[_shown(run) for run in runs if run.usual_usd],
        creep=creep(history, limits),
        findings=[],
        latest_runs=[_shown(run) for run in runs[-SHOWN_RUNS:]],
    )
    return replace(job, findings=[*_failures(job, zone, limits), *_waste(job, zone, limits)])


def _overdue(runs: list[Run], table: Timetable, now_ms: int, limits: Thresholds) -> int:
    """A run shows only when it ends, so allow for the time that runs take."""
    grace = max(run.ended_ms - run.started_ms for run in runs[-10:])
    if runs[-1].time_source >= TimeSource.PATH:  # it may give only the day
        grace += round(table.period_ms)
    late = (now_ms - runs[-1].started_ms - grace) / table.period_ms - limits.schedule_tolerance
    return table.due(runs[-1].started_ms, int(late))


def _overlaps(runs: list[Run]) -> int:
    count, busy_until = 0, 0
    for run in runs:
        if run.time_source < TimeSource.PATH and run.ended_ms > run.started_ms:
            count += run.is_counted and run.started_ms + CLOCK_SLACK_MS < busy_until
            busy_until = max(busy_until, run.ended_ms)
    return count


def _shown(run: Run) -> JobRun:
    times = from_ms(run.started_ms), from_ms(run.ended_ms)
    return JobRun(run.session_id, *times, run.cost_usd, run.is_error, run.is_idle, run.usual_usd)


def _day(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%b %d}"


def _failures(job: Job, zone: tzinfo, limits: Thresholds) -> Iterator[Finding]:
    if job.failures_in_a_row >= limits.failing_runs:
        success = job.last_success_at
        since = f"last succeeded on {_day(success, zone)}" if success else "has never succeeded"
        count = words.count(job.failures_in_a_row, "time")
        yield Finding("failing", f"{job.job} has failed {count} in a row, and {since}.")
    if job.overdue_runs:
        yield Finding(
            "overdue",
            f"{job.job} has not run since {_day(job.last_run_at, zone)}: "
            f"{words.count(job.overdue_runs, 'run')} overdue.",
        )
    if job.missed_runs:
        yield Finding("missed_runs", f"{job.job} missed {words.count(job.missed_runs, 'run')}.")
    if job.overlaps:
        count = words.count(job.overlaps, "run")
        yield Finding("overlap", f"{job.job} started {count} while another was still at work.")


def _waste(job: Job, zone: tzinfo, limits: Thresholds) -> Iterator[Finding]:
    if job.spikes:
        worst = max(job.spikes, key=lambda run: run.cost_usd or 0)
        others = f" It spiked {len(job.spikes):,} times in all." if job.spikes[1:] else ""
        text = (
            f"{job.job} cost {words.usd(worst.cost_usd)} on {_day(worst.ended_at, zone)}, "
            f"{(worst.cost_usd or 0) / (worst.usual_usd or 1):,.0f} times its usual "
            f"{words.usd(worst.usual_usd)}.{others}"
        )
        yield Finding("spike", text, sum(run.cost_usd or 0 for run in job.spikes))
    if rise := job.creep:
        yield Finding(
            "creep",
            f"{job.job} costs more each time: from {words.usd(rise.first_usd)} to "
            f"{words.usd(rise.last_usd)} a run over {rise.runs:,} runs. "
            "It may be redoing old work.",
        )
    if job.idle_runs > 1 and job.idle_usd >= limits.min_cause_share * (job.cost_usd or 0):
        text = (
            f"{job.job} found nothing to do in {job.idle_runs:,} of {job.runs:,} runs, "
            f"which cost {words.usd(job.idle_usd)}."
        )
        yield Finding("idle_runs", text, job.idle_usd)


def _headline(found: list[Job]) -> str:
    if not found:
        return NO_JOBS
    costs = [job.cost_usd for job in found if job.cost_usd is not None]
    spent = f" and cost {words.usd(sum(costs))}" if costs else ""
    troubled = sum(bool(job.findings) for job in found)
    verdict = f"{troubled:,} need{'s' * (troubled == 1)} a look." if troubled else HEALTHY
    runs = words.count(sum(job.runs for job in found), "time")
    return f"{words.count(len(found), 'job')} ran {runs}{spent}. {verdict}"


def _notes(runs: list[Run]) -> Iterator[str]:
    if untimed := len(runs) - len(timed(runs)):
        yield (
            f"The time of {words.count(untimed, 'run')} is unknown, and plays no part in periods, "
            "missed runs or overlaps. `tailspend run` records it."
        )
    if unpriced := sum(run.cost_usd is None for run in runs):
        yield (
            f"The cost leaves out {words.count(unpriced, 'unpriced run')}. "
            "Give the model's rates under [prices] in the settings."
        )
