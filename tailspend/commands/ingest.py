"""`tailspend ingest`."""

import sys
from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

import click

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.ingest.discover import received
from tailspend.ledger.seen import readmit
from tailspend.terminal import output
from tailspend.terminal.progress import Progress
from tailspend.workspace import Workspace


@click.command("ingest")
@click.argument("paths", nargs=-1, required=True, type=click.Path(readable=False, allow_dash=True))
def command(paths: tuple[str, ...]) -> None:
    """Load files, folders or - (standard input) into the ledger.

    Loading a file again changes nothing. If any file is refused, the others still load and the
    exit code is 1.
    """
    workspace, progress = Workspace(Home.from_environment()), Progress()
    is_there = {path: bool(path) and Path(path).exists() for path in paths if path != "-"}
    named = [Path(path).resolve() for path in is_there if is_there[path]]
    if placeless := [path for path in is_there if not is_there[path]]:
        _readmit(workspace, placeless)
        if not (named or "-" in paths):
            return
    found = workspace.find(named)
    with ExitStack() as stack:
        if "-" in paths:
            found |= stack.enter_context(received("stdin", sys.stdin.buffer))
        if not found:
            raise click.ClickException("There are no files there.")
        refused = workspace.ingest(found, named, progress)
    for name, reason in refused.items() if not progress.refused else ():
        output.warn(f"{name}: {reason}")
    has_read = progress.files or refused
    output.say(_summary(progress, len(refused)) if has_read else _why_nothing(workspace, found))
    sys.exit(1 if refused else 0)


def _readmit(workspace: Workspace, names: list[str]) -> None:
    """A name that is no file may be that of a forgotten machine, upload or pipe."""
    with workspace.ledger.open() as db:
        known = {
            name for row in db.run("select path, named from forgotten").fetchall() for name in row
        }
        for name in names:
            if name not in known or Path(name).is_absolute():
                raise click.UsageError(f"Path {name!r} does not exist.")
        readmit(db, names)
    output.say(f"{', '.join(names)} can now be sent again. From a machine, use `push --all`.")


def _summary(progress: Progress, refused: int) -> str:
    records = words.count(progress.records, "new record")
    said = [f"Read {records} from {words.count(progress.files, 'file')}."] if progress.files else []
    if refused:
        said.append(f"{words.count(refused, 'file')} refused.")
    if progress.rejected:
        said.append(f"{words.count(progress.rejected, 'line')} rejected.")
    return " ".join(said)


def _why_nothing(workspace: Workspace, found: Collection[str]) -> str:
    with workspace.ledger.open() as db:
        out = [row for row in db.rows("from forgotten order by path") if row["path"] in found]
    if not out:
        return f"Nothing is new in {words.count(len(found), 'file')}."
    kept, undo = words.count(len(out), "forgotten file"), output.command("ingest", out[0]["named"])
    return f"Nothing was loaded. Kept out: {kept}. To undo that, start with {undo}."
