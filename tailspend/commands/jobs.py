"""`tailspend jobs`."""

from dataclasses import replace

import click

from tailspend.analytics import words
from tailspend.analytics.jobs import Job, jobs
from tailspend.terminal import output
from tailspend.terminal.advice import change, this_minute
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, more, report_command

FIGURES = ("Runs", "Every", "Cost", "Median", "Trend", "Last OK")
LEGEND = "Trend sets the last third of the runs against the first, without spikes."


@click.command("jobs")
@report_command()
def command(request: Request) -> None:
    """Check scheduled jobs for failures, missed and idle runs, spikes, creep and overlaps.

    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    now = None if request.paths else this_minute()
    report = request.answer(jobs, request.scope, request.settings.rules, now, request.row_limit)
    if request.print_data(report, (replace(job, latest_runs=[]) for job in report.jobs)):
        return
    output.say(report.headline, bold=bool(report.count))
    if not report.count:
        return
    if findings := [finding for job in report.jobs for finding in job.findings]:
        click.echo()
    for finding in findings:
        output.say(finding.text, indent="- ")
    rows = (_cells(job, report.timezone) for job in report.jobs)
    output.table([Column("Job", True), *map(Column, FIGURES)], rows)
    output.notes([*more(len(report.jobs), report.count), LEGEND, *report.notes])


def _cells(job: Job, zone: str) -> list[str]:
    return [
        job.job,
        f"{job.runs:,}",
        words.duration(job.period_s) if job.period_s else words.UNKNOWN,
        words.usd(job.cost_usd),
        words.usd(job.median_run_usd) if job.runs else words.UNKNOWN,
        change(job.trend) if job.trend else words.UNKNOWN,
        output.day(job.last_success_at, zone) if job.last_success_at else "never",
    ]
