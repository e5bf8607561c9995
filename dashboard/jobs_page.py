"""Scheduled jobs and what is going wrong with them; then the limits and the alerts."""

from tailspend.analytics import words
from tailspend.analytics.jobs import Job, JobRun, JobsReport, jobs
from tailspend.analytics.previous import growth
from tailspend.dashboard import charts, parts, phrases
from tailspend.dashboard.backend import LimitUse, Notice
from tailspend.dashboard.parts import Bar, Column, Spark, Text
from tailspend.dashboard.view import View, link

ROWS = 10
SHOWN_RUNS = 40
BILLED = "A provider's export has no jobs. Choose Logged to see them."
RUN_COLOURS = {"Ran": charts.ACCENT, "Idle": charts.QUIET, "Failed": charts.ALARM}


def draw(view: View) -> None:
    report = view.reports.get(jobs, view.scope, view.backend.rules, view.now)
    headline = BILLED if view.scope.basis == "billed" else report.headline.replace("`", "")
    parts.finding(f"Logged runs ({report.timezone})" if report.count else "", headline)
    if report.count:
        _jobs(view, report)
    view.reports.release()
    _limits(view.backend.limits())
    _alerts(view, view.backend.alerts())
    parts.glossary("Job", "A run", "Trend", "Idle")


def _jobs(view: View, report: JobsReport) -> None:
    parts.quiet(*report.notes)
    with parts.toolbar("Every job", "Each bar is the cost of one run. A click opens it."):
        parts.legend(RUN_COLOURS)
        parts.download("jobs", lambda: report.jobs)
    columns: list[Column[Job]] = [
        Column("Job", _name, "prose"),
        Column("Latest runs", lambda job: _spark(view, job.latest_runs[-SHOWN_RUNS:]), "spark"),
        Column("Runs", lambda job: f"{job.runs:,}"),
        Column("Every", _period, "minor"),
        Column("A run", lambda job: words.usd(job.median_run_usd) if job.runs else words.UNKNOWN),
        Column("Trend", _trend, "minor"),
        Column(
            "Last success",
            lambda job: view.time(job.last_success_at) if job.last_success_at else "Never",
            "minor",
        ),
        phrases.COST,
    ]
    with parts.paged(f"jobs {view.scope}", ROWS) as page:
        parts.table("Every job", columns, page.cut(report.jobs))


def _name(job: Job) -> Text:
    troubles = "\n".join(one.text.replace(job.job, "It", 1) for one in job.findings)
    return Text(job.job, troubles, tone="alarm")


def _period(job: Job) -> str:
    return words.duration(job.period_s) if job.period_s else words.UNKNOWN


def _trend(job: Job) -> str:
    return f"{growth(job.trend, 1):+z,.0%}".replace("+0%", "0%") if job.trend else words.UNKNOWN


def _spark(view: View, runs: list[JobRun]) -> Spark:
    def mark(run: JobRun) -> tuple[float, str, Text]:
        kind = "Failed" if run.is_error else "Idle" if run.is_idle else "Ran"
        tip = f"{view.time(run.ended_at)}: {kind.lower()}, {words.usd(run.cost_usd)}"
        href = link("session", id=run.session_id)
        return run.cost_usd or 0, RUN_COLOURS[kind], Text(tip, href=href)

    return Spark(list(map(mark, runs)))


def _limits(limits: list[LimitUse]) -> None:
    unset = "None is in use. Add [[limits]] to tailspend.toml to stop a job or a session in time."
    parts.section("Limits", "The fullest comes first." if limits else unset)
    if limits:
        with parts.paged("limits", ROWS) as page:
            parts.table("Limits", LIMIT_COLUMNS, page.cut(limits))


def _alerts(view: View, alerts: list[Notice]) -> None:
    parts.section("Alerts", "The latest comes first." if alerts else "None has been raised.")
    columns: list[Column[Notice]] = [
        Column("What happened", lambda alert: alert.text, "prose"),
        Column("When", lambda alert: view.time(alert.at)),
    ]
    if alerts:
        with parts.paged("alerts", ROWS) as page:
            parts.table("Alerts", columns, page.cut(alerts))


LIMIT_COLUMNS: list[Column[LimitUse]] = [
    Column("Limit", lambda use: Text(use.label, use.used), "name"),
    Column(
        "Full",
        lambda use: Bar(
            words.percent(use.share), use.share, 1, tone="bad" if use.share >= 1 else ""
        ),
        "bar",
    ),
]
