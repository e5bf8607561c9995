"""The options and the course that all report commands share."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from tailspend.analytics.engine import Engine
from tailspend.analytics.files import trouble
from tailspend.analytics.rules import Rules
from tailspend.analytics.scope import Scope
from tailspend.analytics.serialise import to_csv, to_json
from tailspend.home import Home
from tailspend.ingest.discover import discover
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.store import Db
from tailspend.settings import Settings, read_settings
from tailspend.terminal import output
from tailspend.terminal.last_answer import LastAnswer, Report
from tailspend.terminal.option_types import count_from, day, one_of
from tailspend.terminal.progress import Progress
from tailspend.workspace import Workspace, throwaway

TABLE_ROWS = 20

_PATHS = click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
_SCOPE = [
    click.option("--since", type=day, metavar="DAY", help="The first day, as 2026-10-05."),
    click.option("--until", type=day, metavar="DAY", help="The last day, which is included."),
    click.option("--tz", metavar="ZONE", help="The time zone that cuts the days."),
    click.option("--basis", type=one_of("logged", "billed"), help="Logs, or the bill."),
    click.option(
        "--project", metavar="NAME", help="Only this project: its path, or its last part."
    ),
    click.option("--model", help="Only models whose name contains this."),
]
_OUTPUT = [
    click.option("--limit", type=count_from(0), metavar="N", help="List at most this many rows."),
    click.option("--json", "as_json", is_flag=True, help="Print the report as JSON."),
    click.option("--csv", "as_csv", is_flag=True, help="Print its rows as CSV."),
]


@dataclass(frozen=True)
class Request:
    """What the user asked of a report."""

    home: Home
    settings: Settings
    scope: Scope
    paths: tuple[Path, ...]
    limit: int | None
    as_json: bool
    as_csv: bool
    # Opens something other than this user's ledger to answer from.
    elsewhere: Callable[[Rules], AbstractContextManager[Engine]] | None = None

    @property
    def row_limit(self) -> int | None:
        """A table is short unless the user says otherwise; data is whole."""
        is_data = self.as_json or self.as_csv
        return self.limit if self.limit is not None or is_data else TABLE_ROWS

    @contextmanager
    def ledger(self, warns: bool = True) -> Iterator[Db]:
        """The ledger, caught up; or, given paths, a throwaway one of just those."""
        with (
            throwaway(self.paths, self.settings)
            if self.paths
            else nullcontext(self._workspace()) as workspace,
            workspace.caught_up(Progress()) as db,
        ):
            self._warn(trouble(db) if warns else None)
            yield db

    def answer(self, report: Callable[..., Report], *args: object) -> Report:
        """`report(db, *args)` on the caught-up ledger, or its last answer if that still holds."""
        if self.elsewhere:
            with self.elsewhere(self.settings.rules) as engine:
                self._warn(trouble(engine))
                return report(engine, *args)
        if self.paths:
            with self.ledger() as db:
                return report(db, *args)
        workspace = self._workspace()
        found = discover(workspace.sources)
        question = [args, self.settings, self.settings.read_options.version()]
        last = LastAnswer(self.home, report, question, found)
        if not (answer := last.recall()):
            with workspace.loaded(found, Progress()) as db:
                with db.checkpointing():  # so that closing the ledger does not change its file
                    answer = report(db, *args), trouble(db)
                last.remember(db, *answer)
        self._warn(answer[1])
        return answer[0]

    def print_data(self, report: object, rows: Iterable[object]) -> bool:
        """Print JSON or CSV, if either was asked for."""
        if self.as_json:
            click.echo(to_json(report))
        elif self.as_csv:
            click.echo(to_csv(rows).encode(), nl=False)
        return self.as_json or self.as_csv

    def say_empty(self) -> None:
        """Say why there is nothing to show, and what would change that."""
        if self.scope != Scope(tz=self.scope.tz):
            output.say("No spend matches these options.")
        elif self.paths or self.elsewhere:
            output.say("No spend was read from these files.")
        else:
            output.say("No spend yet. Drop Claude Code results, transcripts or a usage CSV into")
            click.echo(f"\n  {self.home.inbox}\n")
            output.say("or name them: `tailspend ingest PATH`. `tailspend demo` shows sample logs.")
            own = (self.home.inbox, self.home.telemetry)
            if others := [one.path for one in self._workspace().sources if one.path not in own]:
                click.echo("\n  ".join(["\nIt also looked in", *map(str, others)]))

    def next_command(self, *args: str) -> str:
        """How to run another report on the same files."""
        paths = [f"./{path}" if str(path).startswith("-") else str(path) for path in self.paths]
        return output.command(*args, *(paths if len(paths) <= 3 else ["PATHS"]))

    def _workspace(self) -> Workspace:
        return Workspace(self.home, settings=self.settings)

    def _warn(self, missing: str | None) -> None:
        if missing:
            output.warn(f"{missing} {self.next_command('files')} says which and why.")


def report_command(scoped: bool = True) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command the shared options, and pass them to it as one Request."""

    def decorate(function: Callable[..., None]) -> Callable[..., None]:
        @wraps(function)
        def run(**given: Any) -> None:
            request = _request(given)
            function(request, **given)

        command: Callable[..., None] = run
        for option in reversed([_PATHS, *(_SCOPE if scoped else []), *_OUTPUT]):
            command = option(command)
        return command

    return decorate


def more(shown: int, count: int) -> list[str]:
    """A note on the rows that a table leaves out."""
    return [f"Showing {shown:,} of {count:,}. --limit shows more."] if shown < count else []


def _request(given: dict[str, Any]) -> Request:
    """Takes the shared options out of `given`."""
    if re.search("[\ud800-\udfff]", "".join(one for one in given.values() if isinstance(one, str))):
        raise click.UsageError("An argument holds bytes that are not UTF-8.")
    if given["as_json"] and given["as_csv"]:
        raise click.UsageError("Choose either --json or --csv.")
    home = Home.from_environment()
    settings = read_settings(home.settings)
    tz = given.pop("tz", None) or settings.zone_name
    filters = ("since", "until", "basis", "project", "model")
    try:
        scope = Scope(tz=tz, **{name: given.pop(name, None) for name in filters})
    except TailspendError as error:
        raise click.UsageError(str(error)) from error
    shared = {name: given.pop(name) for name in ("paths", "limit", "as_json", "as_csv")}
    return Request(home, settings, scope, **shared, elsewhere=given.pop("elsewhere", None))
