"""A table's cells, read by column name and by kind. Rows that cannot be read are set aside."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import polars as pl
from xxhash import xxh3_64_intdigest

from tailspend.ingest import numbers, times
from tailspend.ingest.json_reader import PRICED_MODES
from tailspend.ingest.options import ReadOptions, Refusal
from tailspend.ledger.records import GLOBAL_ID_LENGTH, Record

# A record's fields, by name. What is left out takes the record type's default.
Fields = Mapping[str, pl.Series | pl.Expr | str | int | bool | None]

LINE = "#line"
BLANKS = ["", "--", "null", "NULL", "None", "N/A", "n/a", "NA", "NaN", "nan", "\\N"]


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Input Tokens`, `inputTokens` and `usage.input-tokens` all become snake case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", header)
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


class Table:
    """Text cells under snake-case names. Each method takes a column's names, best first."""

    def __init__(self, cells: pl.DataFrame, separator: str, options: ReadOptions) -> None:
        self.cells, self.separator, self.options = cells, separator, options
        # Why each row is rejected, or null. "" marks a row that is no record and no fault.
        self.faults = pl.repeat(None, cells.height, dtype=pl.String, eager=True)

    def find(self, *names: str) -> str | None:
        return next((name for name in names if name in self.cells.columns), None)

    def require(self, *names: str) -> None:
        if not self.find(*names):
            raise Refusal(f'it has no "{names[0]}" column.')

    def text(self, *names: str) -> pl.Series:
        """Null where a cell is blank, or everywhere if the column is missing."""
        if not (name := self.find(*names)):
            return pl.repeat(None, self.cells.height, dtype=pl.String, eager=True)
        cell = pl.col(name).str.strip_chars()
        return self.cells.select(pl.when(~cell.is_in(BLANKS)).then(cell)).to_series()

    def count(self, *names: str, required: bool = False) -> pl.Series:
        """Whole numbers. A blank is zero, unless the count is `required`."""
        return self.optional_count(*names, required=required).fill_null(0)

    def optional_count(self, *names: str, required: bool = False) -> pl.Series:
        return self._read(names, numbers.counts, "a whole number of 0 or more", required)

    def money(self, *names: str, required: bool = False) -> pl.Series:
        """Null where a cell is blank."""
        mark = self.options.decimal_mark
        return self._read(
            names, lambda cells: numbers.money(cells, mark, self.separator), "an amount", required
        )

    def time(self, *names: str, zone: str = "UTC") -> pl.Series:
        """Epoch milliseconds. A time without an offset is in `zone`."""
        order = self.options.date_order
        return self._read(
            names, lambda cells: times.times(cells, zone, order), "a date that we know", True
        )

    def mode(self, *settings: pl.Series) -> pl.Expr:
        """The `mode` of a record, from columns such as its tier and speed."""
        words = [pl.lit(setting.str.to_lowercase()) for setting in settings]
        modes = [
            pl.when(pl.any_horizontal(word == mode for word in words)).then(pl.lit(mode))
            for mode in PRICED_MODES
        ]
        return pl.concat_str(modes, separator=" ", ignore_nulls=True)

    def reject(self, rows: pl.Series, reason: str) -> None:
        """Set rows aside. The first reason given for a row stands."""
        if (new := rows.fill_null(False) & self.faults.is_null()).any():
            self.faults = self.faults.set(new, reason)

    def skip(self, rows: pl.Series) -> None:
        """Pass over rows that hold no spend."""
        self.reject(rows, "")

    def _read(
        self,
        names: tuple[str, ...],
        parse: Callable[[pl.Series], pl.Series],
        kind: str,
        required: bool,
    ) -> pl.Series:
        if required:
            self.require(*names)
        cells = self.text(*names)
        values, name = parse(cells), self.find(*names)
        self.reject(values.is_null() & cells.is_not_null(), f'"{name}" is not {kind}')
        if required:
            self.reject(cells.is_null(), f'"{name}" is empty')
        return values


@dataclass(frozen=True)
class TableFormat:
    name: str
    record: type[Record]
    # Whether a header, as a set of snake-case names, marks this format.
    recognises: Callable[[set[str], ReadOptions], bool]
    read: Callable[[Table], Fields]
    # Whether an edit in place replaces what the file showed before.
    is_editable: bool = False


def marked_by(*names: str) -> Callable[[set[str], ReadOptions], bool]:
    """Recognises a header that has all of these columns."""
    return lambda header, _: header.issuperset(names)


def stable_ids(texts: pl.Series) -> pl.Series:
    """`records.stable_id` of each text."""
    parts = texts.fill_null("").cast(pl.Binary).to_frame().iter_slices(50_000)
    hashes = [
        pl.Series(map(xxh3_64_intdigest, part.to_series().to_list()), dtype=pl.UInt64)
        for part in parts
    ]
    return (pl.concat([pl.Series(dtype=pl.UInt64), *hashes]) // 2).cast(pl.Int64)


def call_ids(
    given: pl.Series, session: pl.Series, inputs: list[pl.Series], *rest: pl.Series
) -> pl.Series:
    """`records.call_id` where a row has an id.

    Any other row is known by its content, `rest` included, and by how often that has occurred:
    identical rows of one file all count, and overlapping files count once.
    """
    content = joined(session, *inputs, *rest)
    if content.is_duplicated().any():
        occurrence = content.to_frame().select(pl.int_range(pl.len()).over(pl.first())).to_series()
        content = joined(content, occurrence).zip_with(occurrence > 0, content)
    if given.null_count() < len(given):
        is_global = (given.str.len_chars() >= GLOBAL_ID_LENGTH).fill_null(False)
        named = given.zip_with(is_global, joined(session, given, *inputs))
        content = named.zip_with(given.is_not_null(), content)
    return stable_ids(content)


def joined(*columns: pl.Series) -> pl.Series:
    texts = [pl.lit(column).cast(pl.String).fill_null("") for column in columns]
    return pl.select(pl.concat_str(texts, separator="|")).to_series()
