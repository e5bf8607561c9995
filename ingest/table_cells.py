"""Finding the header and the cells of a table, in CSV as people save it or in JSON rows."""

import csv
import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import charset_normalizer
import polars as pl
import pyarrow as pa
import pyarrow.csv

from tailspend.ingest.formats.table_formats import TABLE_FORMATS
from tailspend.ingest.options import ReadOptions, Refusal
from tailspend.ingest.table import LINE, Table, TableFormat, column_name

ENCODINGS = ["utf_8", "cp1252", "cp932"]
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
MAX_COLUMNS = 1000
LINES = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
TOTAL = r"(?i)^\W*(?:(?:grand |sub)?totals?|totale|sum|summe|gesamt\w*|合計|総計)(?:\W|$)"


class Header(NamedTuple):
    format: TableFormat
    names: list[str]
    separator: str
    line: int
    end: int  # the offset at which the rows begin


def format_of(names: list[str], options: ReadOptions) -> TableFormat | None:
    return next((kind for kind in TABLE_FORMATS if kind.recognises(set(names), options)), None)


def as_utf8(data: bytes) -> bytes:
    guess = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=1).best()
    return str(guess or "").encode()


def find_header(data: bytes, options: ReadOptions) -> Header | None:
    """The first line that names a known format's columns. Titles may stand above it."""
    for number, line in enumerate(islice(LINES.finditer(data), HEADER_WITHIN_LINES), start=1):
        text = line[0][:20_000].decode(errors="replace").strip("\r\n\ufeff")
        if '{"' in text:
            continue
        separator = max(SEPARATORS, key=text.count)
        names = [column_name(cell) for cell in _split(text, separator)]
        if kind := format_of(names, options):
            return Header(kind, names, separator, number, line.end())
    return None


def csv_table(data: bytes, header: Header, options: ReadOptions) -> Table:
    names = _unique(header.names)
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number] = row.text
        return "skip"

    try:
        arrow = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[header.end :] or b"\n"),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**26),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        raise Refusal("it is not sound CSV: a row is longer than the limit of 64 MiB.") from error
    cells, is_misshapen = _with_ragged(pl.DataFrame(arrow), ragged, header.separator)
    # A quoted cell may hold line breaks, which move the later rows down.
    breaks = pl.sum_horizontal(pl.col(names).str.count_matches("\n", literal=True))
    moved = breaks.cum_sum() - breaks if b'"' in data else 0
    table = Table(cells.with_columns(pl.col(LINE) + header.line + moved), header.separator, options)
    _skip_furniture(table, names)
    table.reject(is_misshapen, "it has more cells than the header, or a quote that is never closed")
    return table


class JsonRows:
    """Gathers JSON objects as the rows of a table."""

    def __init__(self, kind: TableFormat) -> None:
        self.format = kind
        self._frames: list[pl.DataFrame] = []
        self._rows: list[dict[str, str]] = []

    @classmethod
    def starting_with(cls, record: dict[str, Any], options: ReadOptions) -> "JsonRows | None":
        kind = format_of([name for name, _ in flatten(record)], options)
        return cls(kind) if kind else None

    def add(self, record: dict[str, Any], line: int) -> None:
        self._rows.append(dict(flatten(record), **{LINE: str(line)}))
        if len(self._rows) == 20_000:
            self._pack()

    def table(self, options: ReadOptions) -> Table:
        self._pack()
        cells = pl.concat(self._frames, how="diagonal")
        return Table(cells.with_columns(pl.col(LINE).cast(pl.Int64)), ",", options)

    def _pack(self) -> None:
        names = {LINE}.union(*self._rows)
        if len(names) > MAX_COLUMNS:
            raise Refusal(f"its rows have more than the limit of {MAX_COLUMNS:,} different fields.")
        self._frames.append(pl.DataFrame(self._rows, dict.fromkeys(sorted(names), pl.String)))
        self._rows = []


def flatten(record: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """An object's plain values as text, under the snake-case names of their paths."""
    for key, value in record.items():
        if isinstance(value, dict):
            yield from flatten(value, f"{prefix}{key}.")
        elif value is not None and not isinstance(value, list):
            yield column_name(prefix + key), str(value)[:4096]


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def _unique(names: list[str]) -> list[str]:
    if twice := [name for name in names if "token" in name and names.count(name) > 1]:
        raise Refusal(f'it has two "{twice[0]}" columns. Remove one.')
    return [name if name and name not in names[:at] else f"#{at}" for at, name in enumerate(names)]


def _with_ragged(
    cells: pl.DataFrame, ragged: dict[int, str], separator: str
) -> tuple[pl.DataFrame, pl.Series]:
    """Put back the rows of another width, and number all. Empty cells at the end are no fault."""
    numbers = pl.int_range(1, cells.height + len(ragged) + 1, eager=True).alias(LINE)
    width, mended, misshapen = cells.width, [], []
    for number, text in ragged.items():
        row = _split(text, separator)
        mended.append([*(row + [""] * width)[:width], number])
        if any(cell.strip() for cell in row[width:]) or text.count('"') % 2:
            misshapen.append(number)
    cells = cells.with_columns(numbers.filter(~numbers.is_in(list(ragged))))
    if mended:
        cells = pl.concat([cells, pl.DataFrame(mended, cells.schema, orient="row")]).sort(LINE)
    return cells, numbers.is_in(misshapen)


def _skip_furniture(table: Table, names: list[str]) -> None:
    """Blank rows, and repeats of the header, are not records."""
    is_blank = pl.all_horizontal(pl.col(names).str.strip_chars() == "")
    first, last = pl.col(names[0]), pl.col(names[-1])
    is_header = (
        first.str.to_lowercase().str.replace_all(r"\W+", "_") == names[0]
    ) & ~last.str.contains(r"\d")
    table.skip(table.cells.select(is_blank | is_header).to_series())


def excuse_totals(table: Table, at_ms: pl.Series) -> None:
    """A row that has no time and calls itself a total is no fault."""
    rows = at_ms.is_null().arg_true()
    labelled = pl.any_horizontal(pl.exclude(LINE).str.contains(TOTAL))
    if len(rows):
        table.faults.scatter(rows.filter(table.cells[rows].select(labelled).to_series()), "")
