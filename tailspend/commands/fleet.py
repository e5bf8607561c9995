"""`tailspend fleet`."""

from functools import partial
from importlib.util import find_spec
from typing import Any

import click

from tailspend.commands import sessions, spend, tail

MASTER_HELP = "Such as spark://host:7077, or local[*] for this machine."


@click.group("fleet")
def command() -> None:
    """Report on many exported ledgers at once, on Apache Spark.

    A call or a provider's row that two ledgers hold counts once.
    """


def _on_spark(local: click.Command) -> click.Command:
    """The same report with the same options, answered by Spark."""

    def run(folders: tuple[str, ...], master: str, **given: Any) -> None:
        if not (find_spec("pyspark") and find_spec("sqlglot")):
            raise click.ClickException(
                "Fleet reports need the spark extra. In tailspend's folder: "
                "pip install '.[spark]', or pipx install --force '.[spark]'"
            )
        from tailspend.fleet.merge import merged

        click.get_current_context().invoke(
            local, **given, paths=(), elsewhere=partial(merged, folders, master)
        )

    params = [
        click.Argument(["folders"], nargs=-1, required=True, metavar="DIR..."),
        click.Option(["--master"], required=True, metavar="URL", help=MASTER_HELP),
        *(param for param in local.params if isinstance(param, click.Option)),
    ]
    return click.Command(local.name, callback=run, params=params, help=local.get_short_help_str(80))


for report in (sessions, tail, spend):
    command.add_command(_on_spark(report.command))
