"""`tailspend gate`."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path

import click

from tailspend.home import Home
from tailspend.limits.catch_up import catch_up
from tailspend.limits.hook import answer


@click.command("gate")
@click.option("--setup", is_flag=True, help="Print the settings to paste into Claude Code's.")
@click.option("--catch-up", "home_to_load", type=click.Path(path_type=Path), hidden=True)
def command(setup: bool, home_to_load: Path | None) -> None:
    """Hold Claude Code to the limits in the settings, as its hook.

    It reads a hook event from standard input. If a limit is reached, it tells Claude Code to stop
    and says which limit it was. Start with --setup.
    """
    if home_to_load:
        catch_up(Home(home_to_load))
    elif setup:
        _set_up(Home.from_environment())
    elif sys.stdin.isatty():
        raise click.UsageError("Claude Code runs this command. --setup prints how to install it.")
    elif said := answer(Home.from_environment(), sys.stdin.buffer.read(), datetime.now(UTC)):
        click.echo(json.dumps(said))


def _set_up(home: Home) -> None:
    from tailspend.limits.hook_setup import hook_settings
    from tailspend.settings import read_settings

    limits = read_settings(home.settings).limits
    click.echo(json.dumps(hook_settings(home), indent=2))
    click.echo("Merge this into ~/.claude/settings.json.", err=True)
    if limits:
        catch_up(home)
    else:
        example = '[[limits]]\nscope = "session"\nmax_usd = 20'
        click.echo(f"No limit is set yet. Add one to {home.settings}:\n\n{example}", err=True)
