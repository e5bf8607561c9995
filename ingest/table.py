"""A table's cells, read by column name and by kind. Rows that cannot be read are set aside."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

import polars as pl
import pyarrow as pa
from xxhash import xxh3_64_intdigest

from tailspend.ingest import numbers, times
from tailspend.ingest.json_reader import mode_of
from tailspend.ingest.options import ReadOptions, Refusal
from tailspend.ledger.records import GLOBAL_ID_LENGTH, Record

# A record's fields, by name. What is left out takes the record type's default.
Fields = Mapping[str, pl.Series | pl.Expr | str | int | bool | None]

HASHED_ROWS = 50_000
OTHER_CURRENCY = re.compile("[¢-¥₠-⃀￠￡￥￦]")  # `Cost (€)` must not become `cost`
BLANKS = ["", "--", "null", "NULL", "None", "N/A", "n/a", "NA", "NaN", "nan", "\\N"]


@lru_cache(maxsize=4096)
def column_name(header: str) -> str:
    """`Input Tokens`, `inputTokens` and `usage.input-tokens` all become snake case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", OTHER_CURRENCY.sub(" not usd ", header))
    return re.sub(r"[\W_]+", "_", spaced).strip("_").lower()


class Table:
    """Text cells under snake-case names. Each method takes a column's names, best first."""

    def __init__(
        self, cells: pa.Table, lines: pl.Series, separator: str, options: ReadOptions
    ) -> None:
        # Arrow holds short text in a third of the room, so a column goes to Polars only when read.
        self.cells, self.lines, self.separator, self.options = cells, lines, separator, options
        # Why each row is rejected, or null. "" marks a row that is no record and no fault.
        self.faults = self._nulls()
        self.warnings: list[str] = []  # about the whole file

    @property
    def columns(self) -> list[str]:
        return list(self.cells.column_names)

    @cached_property
    def parts(self) -> pl.Series:
        """Numbers the exports that were joined end to end, by the headers above each row."""
        first, second = (
            pl.Series(self.cells[name]).str.contains(
                rf"(?i)^\W*{name.replace('_', '[^a-z0-9]*')}\W*$"
            )
            for name in [name for name in self.columns if not name.startswith("#")][:2]
        )
        return (first & second).fill_null(False).cum_sum()

    def find(self, *names: str) -> str | None:
        columns = self.columns
        return next((name for name in names if name in columns), None)

    def require(self, *names: str) -> None:
        if not self.find(*names):
            raise Refusal(f'it has no "{names[0]}" column. Export it again with all its columns.')

    def put(self, name: str, cells: pl.Series) -> None:
        """Replace a column by a mended one."""
        self.cells = self.cells.set_column(self.columns.index(name), name, cells.to_arrow())

    def text(self, *names: str) -> pl.Series:
        """Null where a cell is blank, or everywhere if the column is missing."""
        if not (name := self.find(*names)):
            return self._nulls()
        cells = pl.Series(name, self.cells[name]).str.strip_chars()
        is_blank = cells.is_in(BLANKS)
        return cells.set(is_blank, None) if is_blank.any() else cells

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
        order, kind = self.options.date_order, "a date that we know, such as 2026-10-05 09:00"
        return self._read(names, lambda cells: times.times(cells, zone, order), kind, True)

    def uncached(self, prompt: pl.Series, cached: pl.Series) -> pl.Series:
        """The raw input, from a prompt count that includes the cache's reads and writes."""
        self.reject(prompt < cached, "its cached tokens are more than the prompt that holds them")
        return prompt - cached

    def mode(self, *settings: pl.Series) -> pl.Series:
        """The `mode` of a record, from columns such as its tier and speed."""
        given = joined(*settings)
        modes = {words: mode_of(*words.lower().split("|")) for words in given.unique()}
        return given.replace_strict(modes, return_dtype=pl.String)

    def reject(self, rows: pl.Series, reason: str) -> None:
        """Set rows aside. The first reason given for a row stands."""
        if (new := rows.fill_null(False) & self.faults.is_null()).any():
            self.faults = self.faults.set(new, reason)

    def skip(self, rows: pl.Series) -> None:
        """Pass over rows that hold no spend."""
        self.reject(rows, "")

    def _nulls(self) -> pl.Series:
        return pl.repeat(None, len(self.lines), dtype=pl.String, eager=True)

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
        if not (name := self.find(*names)):
            return parse(cells.clear()).clear(len(cells))
        values = parse(cells)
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
    # Where rows also hold prompts and answers: the only columns to keep. Objects stay JSON text.
    keeps: tuple[str, ...] = ()


def marked_by(*names: str) -> Callable[[set[str], ReadOptions], bool]:
    """Recognises a header that has all of these columns."""
    return lambda header, _: header.issuperset(names)


def stable_ids(*columns: pl.Series) -> pl.Series:
    """`records.stable_id` of each row's cells, joined by bars."""
    hashes = [pl.Series(dtype=pl.UInt64)]
    for start in range(0, len(columns[0]), HASHED_ROWS):
        texts = joined(*(column.slice(start, HASHED_ROWS) for column in columns))
        hashes.append(
            pl.Series(map(xxh3_64_intdigest, texts.cast(pl.Binary).to_list()), dtype=pl.UInt64)
        )
    return (pl.concat(hashes) // 2).cast(pl.Int64)


def row_ids(parts: pl.Series, *content: pl.Series) -> pl.Series:
    """Ids for rows that have none, from their content and how often it came before in its part.

    So identical rows of one export all count, and overlapping exports count once.
    """
    ids = stable_ids(*content)
    keys = ids ^ parts.cast(pl.Int64)  # ids are random, so this tells both apart
    if len(repeats := (~keys.is_first_distinct()).arg_true()):
        again = keys[repeats].to_frame("key")
        occurrence = again.select(pl.int_range(pl.len()).over("key")).to_series()
        ids.scatter(repeats, stable_ids(ids[repeats], occurrence))
    return ids


def call_ids(
    table: Table, given: pl.Series, session: pl.Series, inputs: list[pl.Series], *rest: pl.Series
) -> pl.Series:
    """`records.call_id` where a row has an id, else `row_ids` of its content, `rest` included."""
    content = [session, *inputs, *rest]
    if given.null_count() == len(given):
        return row_ids(table.parts, *content)
    ids = stable_ids(given)
    if (is_short := given.str.len_chars() < GLOBAL_ID_LENGTH).any():
        ids = stable_ids(session, given, *inputs).zip_with(is_short, ids)
    if len(unnamed := given.is_null().arg_true()):
        ids.scatter(unnamed, row_ids(table.parts[unnamed], *(one[unnamed] for one in content)))
    return ids


def joined(*columns: pl.Series) -> pl.Series:
    texts = [pl.lit(column).cast(pl.String).fill_null("") for column in columns]
    return pl.select(pl.concat_str(texts, separator="|")).to_series()
