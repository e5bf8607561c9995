"""`tailspend ingest`."""

import sys
from contextlib import ExitStack
from pathlib import Path

import click

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.ingest.discover import received
from tailspend.terminal import output
from tailspend.terminal.progress import Progress
from tailspend.workspace import Workspace

PATH = click.Path(exists=True, readable=False, allow_dash=True, path_type=Path)


@click.command("ingest")
@click.argument("paths", nargs=-1, required=True, type=PATH)
def command(paths: tuple[Path, ...]) -> None:
    """Load files, folders or - (standard input) into the ledger.

    Loading a file again changes nothing. If any file is refused, the others still load and the
    exit code is 1.
    """
    workspace, progress = Workspace(Home.from_environment()), Progress()
    named = [path.resolve() for path in paths if path != Path("-")]
    found = workspace.find(named)
    with ExitStack() as stack:
        if len(named) < len(paths):
            found |= stack.enter_context(received("stdin", sys.stdin.buffer))
        if not found:
            raise click.ClickException("There are no files there.")
        refused = workspace.ingest(found, named, progress)
    for name, reason in refused.items() if not progress.refused else ():
        output.warn(f"{name}: {reason}")
    records, files = (
        words.count(progress.records, "new record"),
        words.count(progress.files, "file"),
    )
    refusals = f" {words.count(len(refused), 'file')} refused." if refused else ""
    output.say(f"Read {records} from {files}.{refusals}")
    sys.exit(1 if refused else 0)
