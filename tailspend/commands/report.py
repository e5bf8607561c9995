"""`tailspend report`."""

from datetime import UTC, datetime
from pathlib import Path

import click

from tailspend.analytics.reported import change_rows, is_running
from tailspend.notify.digest import digest
from tailspend.notify.render import as_html, as_markdown, as_text
from tailspend.notify.wording import report_page
from tailspend.terminal import output
from tailspend.terminal.reporting import Request, report_command

FORMATS = {"text": as_text, "html": as_html, "markdown": as_markdown}
SUFFIXES = {".txt": "text", ".html": "html", ".htm": "html", ".md": "markdown"}


@click.command("report")
@click.option("--send", is_flag=True, help="Send it, and any new alerts, by mail and webhook.")
@click.option(
    "-o",
    "--output",
    "file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write it to a .html, .md or .txt file.",
)
@click.option("--format", "kind", type=click.Choice(list(FORMATS)), help="Default: by the file.")
@report_command()
def command(request: Request, send: bool, file: Path | None, kind: str | None) -> None:
    """Preview, save or send what has changed since the last delivered report.

    Given PATHS or a filter, it covers just that spend, and the next report is unaffected.
    """
    is_data = request.as_json or request.as_csv
    if send + is_data + bool(file or kind) > 1:
        raise click.UsageError("Choose one of --send, --json, --csv and --output or --format.")
    if send:
        _send(request)
        return
    kind = kind or (SUFFIXES.get(file.suffix.lower()) if file else "text")
    if not kind:
        raise click.UsageError("End the file's name in .html, .md or .txt, or give --format.")
    with request.ledger(warns=is_data) as db:
        home = None if request.paths else request.home
        found = digest(db, home, request.settings, request.scope, datetime.now(UTC))
        rows = change_rows(db)[: request.limit] if is_data else []
    if request.print_data(vars(found) | {"rows": rows}, rows):
        return
    content = FORMATS[kind](report_page(found))
    if file:
        file.write_text(content, encoding="utf-8")
        output.warn(f"Wrote {file}.")
    elif kind == "text" and not (found.changes or found.since or found.file_trouble):
        request.say_empty()
    else:
        click.echo(content if kind == "text" else content.encode(), nl=False)


def _send(request: Request) -> None:
    from tailspend.notify.letters import report_letter
    from tailspend.notify.send_now import require_destination, send_due, send_once
    from tailspend.workspace import Workspace

    require_destination(request.home, request.settings)
    workspace, now = Workspace(request.home, settings=request.settings), datetime.now(UTC)
    if is_running(request.scope) and not request.paths:
        outcome = send_due(workspace, request.scope, now)
        kept = ["What was not sent is kept for the next try."]
    else:
        with request.ledger(warns=False) as db:
            found = digest(db, None, request.settings, request.scope, now)
            letters = [report_letter(db, found)] if found.changes else []
        outcome, kept = send_once(workspace, letters), []
    for sentence in outcome.sent:
        output.say(sentence)
    if outcome.reasons:
        raise click.ClickException("\n".join([*map(output.plain, outcome.reasons), *kept]))
    if not outcome.sent:
        output.say("Nothing new, so nothing was sent.")
