"""Writing findings and tables that read well at 80 columns. Users' text stays plain text."""

import re
import shutil
import textwrap
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import NamedTuple

import click

from tailspend.analytics import words
from tailspend.analytics.scope import zone_named
from tailspend.analytics.usage import Usage

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
COMMAND = re.compile(r"`tailspend [^`]*`")


class Column(NamedTuple):
    title: str
    is_text: bool = False  # text is set left, and gives way first when the table is too wide


USAGE_COLUMNS = [Column(title) for title in ("Cost", "Tokens", "Read", "Write", "Input", "Reread")]
USAGE_LEGEND = (
    "Read, Write and Input are the cache-read, cache-write and raw-input shares of tokens. "
    "Reread is the share that was history sent again."
)


def plain(text: str) -> str:
    """Without the characters that could steer a terminal."""
    return CONTROL.sub("\ufffd", text)


def say(text: str, *, bold: bool = False, dim: bool = False, indent: str = "") -> None:
    """A paragraph on stdout. `indent` leads its first line, and the others line up with it."""
    lines = textwrap.fill(
        COMMAND.sub(lambda found: found[0].replace(" ", "\0"), plain(text)),  # kept on one line
        min(shutil.get_terminal_size().columns, 100),
        initial_indent=indent,
        subsequent_indent=" " * len(indent),
        break_long_words=False,
        break_on_hyphens=False,
    )
    click.secho(lines.replace("\0", " "), bold=bold or None, dim=dim or None)


def warn(text: str) -> None:
    click.echo(plain(text), err=True)


def command(*args: str) -> str:
    """A command to suggest, quoted so that it can be pasted into a shell."""
    import shlex

    return f"`tailspend {shlex.join(args)}`"


def notes(texts: Iterable[str]) -> None:
    for text in texts:
        say(text, dim=True, indent="· ")


def table(
    columns: Sequence[Column], rows: Iterable[Sequence[str]], headings: Sequence[str] = ()
) -> None:
    """A table between blank lines. Only text columns are ever cut short.

    `headings` has one for each row, which is shown whole wherever it changes.
    """
    from rich.cells import cell_len, set_cell_size

    lines = [[column.title for column in columns], *([plain(cell) for cell in row] for row in rows)]
    widths = [max(map(cell_len, cells)) for cells in zip(*lines, strict=True)]
    texts = [at for at, column in enumerate(columns) if column.is_text]
    room = shutil.get_terminal_size().columns - 2 * (len(columns) - 1)
    while texts and sum(widths) > room and widths[widest := max(texts, key=widths.__getitem__)] > 6:
        widths[widest] -= 1

    def fit(cell: str, width: int, column: Column) -> str:
        if cell_len(cell) > width:
            return set_cell_size(cell, width - 1) + "…"
        return set_cell_size(cell, width) if column.is_text else cell.rjust(width)

    title, *body = ("  ".join(map(fit, cells, widths, columns)).rstrip() for cells in lines)
    for at, (before, heading) in enumerate(zip(["", *headings], headings, strict=False)):
        if heading != before:
            body[at] = f"{click.style(plain(heading), dim=True)}\n{body[at]}"
    click.echo("\n".join(["", click.style(title, bold=True), *body, ""]))


def usage_cells(usage: Usage) -> list[str]:
    """The cells under USAGE_COLUMNS. A plus marks a cost that leaves unpriced tokens out."""
    shares = usage.token_shares
    is_partial = usage.unpriced_tokens and usage.cost_usd is not None
    return [
        words.usd(usage.cost_usd) + ("+" if is_partial else ""),
        words.tokens(usage.total_tokens),
        *map(words.percent, (shares.cache_read, shares.cache_write, shares.input)),
        words.percent(usage.reread_ratio),
    ]


def bucket_table(usage: Usage) -> None:
    """Where the tokens and the dollars went, side by side."""
    rows = [
        [
            label,
            words.tokens(getattr(usage, f"{bucket}_tokens"))
            if bucket != "other"
            else words.UNKNOWN,
            words.percent(getattr(usage.token_shares, bucket, None), 1),
            words.percent(getattr(usage.cost_shares, bucket), 1),
        ]
        for bucket, label in words.BUCKET_LABELS.items()
        if bucket != "other" or usage.cost_shares.other
    ]
    table([Column("Bucket", True), *map(Column, ("Tokens", "Of tokens", "Of cost"))], rows)


def day(moment: datetime, zone: str, with_year: bool = False) -> str:
    return moment.astimezone(zone_named(zone)).strftime("%Y-%m-%d" if with_year else "%b %d")
