"""`tailspend reconcile`."""

import click

from tailspend.analytics import words
from tailspend.analytics.reconcile import ReconcileReport, ReconcileRow, reconcile
from tailspend.terminal import output
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, report_command


@click.command("reconcile")
@click.option("--key", "keys", multiple=True, metavar="NAME", help="Only this key's bill.")
@click.option(
    "--workspace", "workspaces", multiple=True, metavar="NAME", help="Only this workspace's bill."
)
@report_command()
def command(request: Request, keys: tuple[str, ...], workspaces: tuple[str, ...]) -> None:
    """Set the logs against the providers' bills, for each UTC day and model.

    Repeat --key or --workspace to name all that your agents use. --project narrows only the logs.
    Given PATHS, it covers just those files and leaves the ledger alone.
    """
    with request.ledger() as db:
        report = reconcile(db, request.scope, keys, workspaces, request.row_limit)
    if request.print_data(report, report.rows):
        return
    if report.count:
        _show(report)
    else:
        request.say_empty()
    output.notes(report.notes)


def _show(report: ReconcileReport) -> None:
    output.say(report.headline, bold=True)
    has_several = len({row.provider for row in report.rows}) > 1
    day_format = "%Y-%m-%d" if len({row.day.year for row in report.rows}) > 1 else "%b %d"
    figures = map(Column, ("Logged", "Billed", "Gap", "Tokens"))
    output.table(
        [Column("Day"), Column("Model", True), *figures, Column("Reason", True)],
        ([f"{row.day:{day_format}}", *_cells(row, has_several)] for row in report.rows),
    )
    for total in report.reasons:
        if total.reason != "match":
            gap = f", {_signed(words.usd(total.gap_usd))}" if total.gap_usd else ""
            size = f"{words.count(total.days, 'day')}{gap}"
            output.say(f"{total.reason_label.capitalize()} ({size}): {total.explanation}")
    click.echo()
    legend = ["Gap is billed less logged dollars, and Tokens is the same gap in tokens."]
    if len(report.rows) < report.count:
        shown = f"the {len(report.rows):,} largest gaps of {report.count:,}"
        legend.insert(0, f"Showing {shown}. --limit shows more.")
    output.notes(legend)


def _cells(row: ReconcileRow, names_provider: bool) -> list[str]:
    def usd(amount: float | None) -> str:
        return words.UNKNOWN if amount is None else words.usd(amount)

    model = row.model or "(all models)"
    return [
        f"{model} ({row.provider})" if names_provider else model,
        usd(row.logged_usd),
        usd(row.billed_usd),
        _signed(usd(row.gap_usd)) if row.gap_usd else usd(row.gap_usd),
        words.UNKNOWN if row.gap_tokens is None else _signed(words.tokens(row.gap_tokens)),
        row.reason_label,
    ]


def _signed(number: str) -> str:
    return number if number.startswith("-") or number == "0" else f"+{number}"
