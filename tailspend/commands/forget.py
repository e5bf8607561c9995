"""`tailspend forget`."""

import shutil
from pathlib import Path

import click

from tailspend.analytics import words
from tailspend.home import Home
from tailspend.ledger.seen import forget
from tailspend.ledger.store import Db
from tailspend.terminal import output
from tailspend.workspace import Workspace


@click.command("forget")
@click.argument("paths", nargs=-1, required=True)
def command(paths: tuple[str, ...]) -> None:
    """Undo the load of files, or of every file below a folder.

    The files are left alone, and stay out of the ledger until you ingest them by name. The usage
    of a file that has since been deleted is gone for good.
    """
    home = Home.from_environment()
    shutil.rmtree(home.answers, ignore_errors=True)
    workspace = Workspace(home)
    with workspace.ledger.open() as db:
        home.start_new_logs()
        unknown = [path for path in dict.fromkeys(paths) if not _forget(db, path)]
    with workspace.loaded({}):  # which renews the totals, and those that limits count
        pass
    if unknown:
        raise click.ClickException(
            f"The ledger holds nothing from {', '.join(unknown)}. "
            "Give a whole path or a folder, as `tailspend files` lists them."
        )


def _forget(db: Db, path: str) -> bool:
    if not path:
        return False
    undo = output.command("ingest", path)
    if count := forget(db, str(Path(path).resolve())):
        then = f" {undo} loads again what is still on disk." if Path(path).exists() else ""
    elif count := forget(db, path):  # what was piped, uploaded or pushed has a name but no place
        then = f" After {undo}, it can be sent again."
    else:
        return False
    output.say(f"Forgot {words.count(count, 'file')}.{then}")
    return True
