"""`tailspend serve`."""

from pathlib import Path

import click

from tailspend.home import Home
from tailspend.terminal.listening import host_option, port_option


@click.command("serve")
@click.argument(
    "folders", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path)
)
@host_option
@port_option
def command(folders: tuple[Path, ...], host: str, port: int) -> None:
    """Run the watcher, the API, the dashboard and the report's schedule.

    It watches the inbox, FOLDERS and the folders in the settings. If none is named and the home
    has never been served with a token, it watches your own Claude Code and Codex logs.
    """
    from tailspend.service.server import serve

    serve(Home.from_environment(), folders, host, port)
