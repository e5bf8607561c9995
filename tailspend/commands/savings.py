"""`tailspend savings`."""

import click

from tailspend.analytics.savings import savings
from tailspend.terminal import output
from tailspend.terminal.advice import show_remedies
from tailspend.terminal.reporting import Request, more, report_command

SHOWN = 12  # each takes a paragraph
OVERLAP = "The total replays each target's changes together, so no saving counts twice."


@click.command("savings")
@report_command()
def command(request: Request) -> None:
    """Rank the changes that would have saved the most, each with its setting.

    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    limit = request.limit if request.limit == request.row_limit else SHOWN
    report = request.answer(savings, request.scope, request.settings.rules, limit)
    if request.print_data(report, report.remedies):
        return
    if not (report.totals.total_tokens or report.totals.cost_usd):
        request.say_empty()
        return
    output.say(report.headline, bold=True)
    show_remedies(report.remedies, names_target=True)
    click.echo()
    overlap = [OVERLAP] if report.count > 1 else []
    output.notes([*more(len(report.remedies), report.count), *overlap, *report.notes])
