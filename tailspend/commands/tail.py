"""`tailspend tail`."""

from functools import partial
from typing import get_args

import click

from tailspend.analytics import words
from tailspend.analytics.groups import Measure, noun
from tailspend.analytics.scope import Dimension
from tailspend.analytics.tail import TailReport, tail
from tailspend.terminal import output
from tailspend.terminal.option_types import count_from, one_of
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, report_command

_option = partial(click.option, show_default=True)


@click.command("tail")
@_option("--top", type=count_from(1), default=3, metavar="K", help="How many of the largest.")
@_option("--by", type=one_of(*get_args(Dimension)), default="session", help="What to rank.")
@_option("--measure", type=one_of(*get_args(Measure)), default="cost", help="What to rank it by.")
@report_command()
def command(request: Request, top: int, by: Dimension, measure: Measure) -> None:
    """Show how much the largest few sessions make of the total.

    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    report = request.answer(tail, request.scope, top, by, measure, request.limit)
    if request.print_data(report, report.rows):
        return
    if report.count:
        _show(report)
    else:
        request.say_empty()
    output.notes(report.notes)
    largest = report.rows and report.rows[0].key
    if largest and by == "session" and report.basis == "logged" and not request.elsewhere:
        why = request.next_command("explain", words.short_id(largest))
        click.echo()
        output.say(f"Next: {why} says why, and {request.next_command('savings')} what to change.")


def _show(report: TailReport) -> None:
    kind, is_session = noun(report.by, report.basis), report.by == "session"
    output.say(report.headline, bold=True)
    where = [Column("Where", True)] if is_session else []
    output.table(
        [Column(kind.title(), True), *where, Column("Share"), *output.USAGE_COLUMNS],
        (
            [
                words.short_id(row.key or f"(no {kind})"),
                *([row.place] if is_session else []),
                words.percent(row.share, 1),
                *output.usage_cells(row),
            ]
            for row in report.rows
        ),
    )
    if report.gini is not None and not report.is_trivial:
        write = words.usd if report.measure == "cost" else words.tokens
        figures = {name: getattr(report, name) for name in ("median", "mean", "p90", "p99")}
        spread = ", ".join(f"{name} {write(value)}" for name, value in figures.items())
        output.say(f"Per {kind}: {spread}. Gini {report.gini:.2f}.")
    else:
        output.say("All tokens, by how they were billed:")
    output.bucket_table(report.totals)
    output.notes([output.USAGE_LEGEND])
