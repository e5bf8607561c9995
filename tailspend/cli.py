"""The `tailspend` command. It imports only the subcommand that is asked for."""

import atexit
import gc
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from tailspend.ledger.errors import TailspendError


class Commands(click.Group):
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Looking for cycles takes a fifth of a short command's time, and finds next to none.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
        return super().__call__(*args, **kwargs)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(path.stem for path in Path(__file__).with_name("commands").glob("[a-z]*.py"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = import_module(f"tailspend.commands.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, known = args[0], self.list_commands(ctx)
        if name == "help":
            return self.resolve_command(ctx, [*args[1:], "--help"])
        if name not in known and not (name.startswith("-") or ctx.resilient_parsing):
            from difflib import get_close_matches

            guess = [f" Did you mean '{one}'?" for one in get_close_matches(name.lower(), known, 1)]
            ctx.fail(f"No such command {name!r}.{''.join(guess)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """Each command's whole first sentence, which click would cut, and then the home."""
        from tailspend.home import Home

        commands = {name: self.get_command(ctx, name) for name in self.list_commands(ctx)}
        with formatter.section("Commands"):
            formatter.write_dl(
                [(name, one.get_short_help_str(200)) for name, one in commands.items() if one]
            )
        home = Home.from_environment()
        with formatter.section("Files (TAILSPEND_HOME moves them)"):
            for name, path in (("settings", home.settings), ("inbox", home.inbox)):
                formatter.write(f"  {name:11}{path}\n")

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except TailspendError as error:
            raise click.ClickException(str(error)) from error
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects
        except OSError as error:
            place = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(f"{place}{error.strerror or error}") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="tailspend")
def main() -> None:
    """Find the few agent sessions that make the bill, price the fix and enforce a limit.

    Start with `tailspend tail`, or see everything on sample logs with `tailspend demo`.
    """
