"""`tailspend sessions`."""

import click

from tailspend.analytics import words
from tailspend.analytics.groups import noun
from tailspend.analytics.sessions import sessions
from tailspend.terminal import output
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, more, report_command


@click.command("sessions")
@report_command()
def command(request: Request) -> None:
    """List sessions, dearest first.

    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    report = request.answer(sessions, request.scope, request.row_limit)
    if request.print_data(report, report.sessions):
        return
    if not report.count:
        request.say_empty()
    else:
        output.say(report.headline, bold=True)
        years = {session.started_at.year for session in report.sessions}
        names = [Column(noun("session", report.basis).title(), True), Column("Where", True)]
        output.table(
            [*names, Column("Start"), *output.USAGE_COLUMNS],
            (
                [
                    words.short_id(session.session_id),
                    session.place,
                    output.day(session.started_at, report.timezone, with_year=len(years) > 1),
                    *output.usage_cells(session),
                ]
                for session in report.sessions
            ),
        )
        output.notes([*more(len(report.sessions), report.count), output.USAGE_LEGEND])
    output.notes(report.notes)
