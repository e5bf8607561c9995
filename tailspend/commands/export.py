"""`tailspend export`."""

from pathlib import Path

import click

from tailspend.home import Home
from tailspend.ledger.export import export
from tailspend.terminal import output
from tailspend.terminal.progress import Progress
from tailspend.workspace import Workspace


@click.command("export")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(folder: Path) -> None:
    """Write the whole ledger as Parquet, which `ingest` restores.

    It replaces this ledger's previous export in DIR, and leaves other ledgers' exports alone.
    """
    with Workspace(Home.from_environment()).caught_up(Progress()) as db:
        target = export(db, folder.resolve())
    output.say(f"Exported the ledger to {target}")
