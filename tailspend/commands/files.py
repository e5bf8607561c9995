"""`tailspend files`."""

from pathlib import PurePath

import click

from tailspend.analytics import words
from tailspend.analytics.files import FileRow, files
from tailspend.terminal import output
from tailspend.terminal.output import Column
from tailspend.terminal.reporting import Request, more, report_command

SHOWN_PROBLEMS = 10
LEGEND = "Repeats say what another record already does, and count once."


@click.command("files")
@report_command(scoped=False)
def command(request: Request) -> None:
    """Show what was read or refused, and why.

    Given PATHS, it tries just those files and leaves the ledger alone.
    """
    with request.ledger(warns=False) as db:
        report = files(db, request.row_limit)
    if request.print_data(report, report.files):
        return
    if not report.count:
        request.say_empty()
    else:
        output.say(report.headline, bold=True)
        _show_table(report.files)
    for file in report.files:
        _show_problems(file)
    output.notes(more(len(report.files), report.count))
    if any(file.repeats for file in report.files):
        output.notes([LEGEND])
    if report.forgotten:
        forgotten = words.count(len(report.forgotten), "forgotten file")
        output.notes([f"Kept out: {forgotten}. --json names them."])


def _show_table(rows: list[FileRow]) -> None:
    """Each file under its folder, since `forget` takes either."""
    folders = [str(PurePath(file.path).parent) for file in rows]
    output.table(
        [
            Column("File", True),
            Column("Format", True),
            *map(Column, ("Used", "Repeats", "Rejected")),
        ],
        (
            [
                f"  {PurePath(file.path).name}",
                "refused" if file.is_refused else file.format or "",
                *(f"{count:,}" for count in (file.used, file.repeats, file.rejected)),
            ]
            for file in rows
        ),
        headings=["(piped)" if folder == "." else folder for folder in folders],
    )


def _show_problems(file: FileRow) -> None:
    if file.problems:
        output.say(file.path)
    for problem in file.problems[:SHOWN_PROBLEMS]:
        output.say(problem.reason, indent=f"  line {problem.line}: " if problem.line else "  ")
    if len(file.problems) > SHOWN_PROBLEMS:
        output.say("--json lists the rest.", indent="  ")
