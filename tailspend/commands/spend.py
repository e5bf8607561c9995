"""`tailspend spend`."""

from typing import get_args

import click

from tailspend.analytics import words
from tailspend.analytics.scope import Dimension
from tailspend.analytics.spend import SpendBy, spend
from tailspend.terminal import output
from tailspend.terminal.option_types import one_of
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, more, report_command


@click.command("spend")
@click.option("--by", type=one_of(*get_args(SpendBy)), default="day", help="Rows. Default: day.")
@click.option("--split", type=one_of(*get_args(Dimension)), help="Split each row further.")
@report_command()
def command(request: Request, by: SpendBy, split: Dimension | None) -> None:
    """Total the spend by period, model, project, job, user, machine or key.

    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    # Periods come in order, so a cut would hide the latest.
    limit = request.row_limit if by in get_args(Dimension) else request.limit
    report = request.answer(spend, request.scope, by, split, limit)
    if request.print_data(report, report.rows):
        return
    if not report.first_day:
        request.say_empty()
    else:
        output.say(report.headline, bold=True)
        names = [name for name in (by, split) if name]
        output.table(
            [
                *(Column(name.title(), True) for name in names),
                Column("Share"),
                *output.USAGE_COLUMNS,
            ],
            (
                [
                    *map(_label, names, (row.key, row.part)),
                    words.percent(row.share, 1),
                    *output.usage_cells(row),
                ]
                for row in report.rows
            ),
        )
        zone = f"Days are cut in {report.timezone}."
        output.notes([*more(len(report.rows), report.count), zone, output.USAGE_LEGEND])
    output.notes(report.notes)


def _label(name: str, key: str | None) -> str:
    if not key:
        return f"(no {name})"
    return key.removesuffix("-01") if name == "month" else words.short_id(key)
