"""`tailspend forget`."""

import shutil
from pathlib import Path

import click

from tailspend.analytics import words
from tailspend.analytics.refresh import refresh
from tailspend.home import Home
from tailspend.ledger.seen import forget
from tailspend.terminal import output
from tailspend.workspace import Workspace


@click.command("forget")
@click.argument("path")
def command(path: str) -> None:
    """Undo the load of a file, or of every file below a folder.

    The files are left alone, and stay out of the ledger until you ingest them by name.
    """
    home = Home.from_environment()
    shutil.rmtree(home.answers, ignore_errors=True)
    workspace = Workspace(home)
    with workspace.ledger.open() as db:
        home.start_new_logs()
        # Piped and uploaded files have a name but no place.
        count = path and (forget(db, str(Path(path).resolve())) or forget(db, path))
        refresh(db, workspace.settings.rules)
    if not count:
        raise click.ClickException(
            f"Nothing was loaded from {path}. `tailspend files` lists what was."
        )
    output.say(f"Forgot {words.count(count, 'file')}. `tailspend ingest {path}` undoes this.")
