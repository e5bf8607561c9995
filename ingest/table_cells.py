"""Finding the header and the cells of a table, in CSV as people save it or in JSON rows."""

import codecs
import csv
import io
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import chardet
import msgspec
import polars as pl
import pyarrow as pa
import pyarrow.csv
import stringzilla

from tailspend.ingest.formats.table_formats import TABLE_FORMATS
from tailspend.ingest.options import (
    MAX_CELLS,
    MAX_COLUMNS,
    MAX_ROW_BYTES,
    MAX_ROWS,
    MIB,
    ReadOptions,
    Refusal,
)
from tailspend.ingest.table import Table, TableFormat, column_name

ENCODINGS = ["utf-8", "cp1252", "cp932"]
NOT_ASCII = re.compile(rb"[\x80-\xff][^,;\t\n]{0,80}")
SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 50
LINES = re.compile(rb"[^\r\n]*(?:\r\n|\r|\n|$)")
PACKED_ROWS = 20_000


class Header(NamedTuple):
    format: TableFormat
    names: list[str]
    separator: str
    line: int
    end: int  # the offset at which the rows begin


def format_of(names: list[str], options: ReadOptions) -> TableFormat | None:
    return next((kind for kind in TABLE_FORMATS if kind.recognises(set(names), options)), None)


def as_utf8(data: bytes) -> bytes:
    if data.isascii():
        return data
    # Only the few names that are not ASCII show the encoding, and digits would drown them.
    names = b" ".join(name[0] for name in islice(NOT_ASCII.finditer(data), 1000))
    encoding = chardet.detect(names, include_encodings=ENCODINGS)["encoding"] or "utf-8"
    utf8 = io.BytesIO()
    shutil.copyfileobj(codecs.EncodedFile(io.BytesIO(data), "utf-8", encoding, "replace"), utf8)
    return utf8.getvalue()


def find_header(data: bytes, options: ReadOptions) -> Header | None:
    """The first line that names a known format's columns. Titles may stand above it."""
    for number, line in enumerate(islice(LINES.finditer(data), HEADER_WITHIN_LINES), start=1):
        text = line[0][:MIB].decode(errors="replace").strip("\r\n\ufeff")
        if '{"' in text:
            continue
        separator = max(SEPARATORS, key=text.count)
        names = [column_name(cell) for cell in _split(text, separator)]
        if kind := format_of(names, options):
            return Header(kind, names, separator, number, line.end())
    return None


def csv_table(data: bytes, header: Header, options: ReadOptions) -> Table:
    breaks = stringzilla.count(data, b"\n", header.end, -1)
    _check_size(max(breaks, stringzilla.count(data, b"\r")), len(header.names))
    cells, ragged = _parsed(data, header)
    cells, is_too_wide = _with_ragged(cells, ragged, header.separator)
    lines = pl.int_range(len(cells), eager=True) + header.line + 1
    if breaks >= len(cells) > 0:
        lines += _lines_moved(cells, lines, header.separator)
    table = Table(cells, lines, header.separator, options)
    table.reject(is_too_wide, "it has more cells than the header")
    last = len(cells) - 1
    is_short = last in ragged and len(_split(ragged[last], header.separator)) < cells.num_columns
    if is_short and last - 1 not in ragged and not data.endswith((b"\n", b"\r")):
        table.reject(lines == lines[last], "it is cut short. It will load once its line ends")
    return table


def _check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise Refusal(
            f"the table is larger than the limit of {MAX_ROWS:,} lines, {MAX_COLUMNS:,} columns "
            f"or {MAX_CELLS:,} cells. Split it."
        )


def _parsed(data: bytes, header: Header) -> tuple[pa.Table, dict[int, str]]:
    """The rows of the header's width, and the text of the others by their index."""
    names = _unique(header.names)
    ragged: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        ragged[row.number - 1] = row.text
        return "skip"

    try:
        cells = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(data)[header.end :] or b"\n"),
            pyarrow.csv.ReadOptions(
                column_names=names, use_threads=False, block_size=MAX_ROW_BYTES
            ),
            pyarrow.csv.ParseOptions(
                delimiter=header.separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
            pa.system_memory_pool(),  # the default one keeps what it frees
        )
    except pa.ArrowInvalid as error:
        raise Refusal(
            f"a row is longer than the limit of {MAX_ROW_BYTES // MIB} MiB, or opens a quote "
            "that is never closed."
        ) from error
    return cells, ragged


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
    cells: pa.Table, ragged: dict[int, str], separator: str
) -> tuple[pa.Table, pl.Series]:
    """Put back the rows of another width. Empty cells at a row's end are no fault."""
    indexes = pl.int_range(len(cells) + len(ragged), eager=True)
    width, too_wide, parts = cells.num_columns, [], [cells]
    waiting = iter(ragged.items())
    while batch := list(islice(waiting, PACKED_ROWS)):
        rows = {at: _split(text, separator) for at, text in batch}
        too_wide += [at for at, row in rows.items() if "".join(row[width:]).strip()]
        padded = ((row + [""] * width)[:width] for row in rows.values())
        parts.append(pa.table(list(zip(*padded, strict=True)), schema=cells.schema))
    if ragged:
        places = (
            indexes.is_in(list(ragged))
            .to_frame("r")
            .select(pl.arg_sort_by("r", maintain_order=True))
        )
        cells = pa.concat_tables(parts).take(places.to_series().arg_sort().to_arrow())
    return cells, indexes.is_in(too_wide)


def _lines_moved(cells: pa.Table, lines: pl.Series, separator: str) -> pl.Series:
    """How far the line breaks in quoted cells move each row down."""
    bar, breaks = re.escape(separator), lines * 0
    # A stray quote makes one cell of all the rows up to the next.
    like_row = rf"\n(?:[^\n{bar}]*{bar}){{{min(cells.num_columns, 20) - 1}}}", rf"{bar}\d+{bar}\d"
    is_swallowing = lines < 0
    for column in map(pl.Series, cells.columns):
        breaks += column.str.count_matches("\n", literal=True)
        is_swallowing |= column.str.contains(like_row[0]) & column.str.contains(like_row[1])
    moved = breaks.cum_sum() - breaks
    if is_swallowing.any():
        line = (lines + moved).filter(is_swallowing)[0]
        raise Refusal(f"line {line} opens a quote that takes in the rows below it. Close it.")
    return moved


class JsonRows:
    """Gathers JSON objects as the rows of a table. An API's reply may list them under `data`."""

    def __init__(self, kind: TableFormat) -> None:
        self.format = kind
        self._names: set[str] = set()
        self._parts: list[pa.Table] = []
        self._rows: list[dict[str, str]] = []
        self._lines: list[int] = []
        self._has_more = False

    @classmethod
    def starting_with(cls, record: dict[str, Any], options: ReadOptions) -> "JsonRows | None":
        row = _rows_of(record)[0]
        kind = format_of([*map(column_name, row), *(name for name, _ in _flat(row))], options)
        return cls(kind) if kind else None

    def add(self, record: dict[str, Any], line: int) -> None:
        self._has_more = record.get("total_pages") not in (None, 0, record.get("page"))
        for row in _rows_of(record):
            cells = dict(_kept(row, self.format.keeps) if self.format.keeps else _flat(row))
            self._names.update(cells)
            _check_size(len(self._lines), len(self._names))
            self._rows.append(cells)
            self._lines.append(line)
            if len(self._rows) == PACKED_ROWS:
                self._pack()

    def table(self, options: ReadOptions) -> Table:
        self._pack()
        cells = pa.concat_tables(self._parts, promote_options="default")
        table = Table(cells, pl.Series(self._lines, dtype=pl.Int64), ",", options)
        if self._has_more:
            table.warnings.append("the reply has more pages. Fetch and load them too.")
        return table

    def _pack(self) -> None:
        schema = pa.schema(dict.fromkeys(sorted(self._names), pa.string()))
        self._parts.append(pa.Table.from_pylist(self._rows, schema))
        self._rows = []


def _rows_of(record: dict[str, Any]) -> list[dict[str, Any]]:
    listed = record.get("data")
    if not isinstance(listed, list) or "model" in record:
        return [record]
    return [row for row in listed if isinstance(row, dict)] or [record]


def _flat(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """An object's plain values as text, under the snake-case names of their paths."""
    for key, value in row.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.")
        elif not isinstance(value, list):
            yield column_name(prefix + key), "" if value is None else str(value)[:4096]


def _kept(row: dict[str, Any], names: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    for key, value in row.items():
        if (name := column_name(key)) in names:
            yield name, value if isinstance(value, str) else msgspec.json.encode(value).decode()
