"""Turning a table into records, which stay in a frame: there may be millions."""

import polars as pl
import polars.selectors as cs

from tailspend.ingest.options import MAX_KEPT_PROBLEMS, Refusal
from tailspend.ingest.sink import Sink
from tailspend.ingest.table import Table, TableFormat, column_name
from tailspend.ingest.table_cells import format_of
from tailspend.ledger.records import Charge, stable_id

TOTAL = (
    r"(?:(?:grand |sub-?)?totals?|totale|totaal|sum|summe|gesamt\w*|ergebnis|合計|総計|小計|集計)"
)
OWNERS = ("session_id", "workspace", "api_key", "user_name")
TOKENS = ("input_tokens", "cache_write_tokens", "cache_read_tokens", "output_tokens")


def read_table(kind: TableFormat, table: Table, sink: Sink) -> pl.DataFrame:
    """The records of a table's sound rows. A record's position is its row's number."""
    place = {
        "file_id": pl.lit(sink.file.file_id, pl.Int64),
        "position": pl.int_range(len(table.lines)),
    }
    records = pl.select(
        (value if isinstance(value, pl.Expr) else pl.lit(value)).alias(name)
        for name, value in {**place, **kind.read(table)}.items()
    )
    _skip_dated_totals(table, records)
    for undated in records["at_ms"].is_null().arg_true().to_frame().iter_slices(100_000):
        _excuse_furniture(table, undated.to_series())
    faulty = (table.faults != "").arg_true()
    for row in faulty.head(MAX_KEPT_PROBLEMS):
        sink.reject(table.lines[row], table.faults[row])
    sink.file.rejected += max(len(faulty) - MAX_KEPT_PROBLEMS, 0)
    for warning in table.warnings:
        sink.warn(warning)
    records = records.filter(table.faults.is_null())
    sink.file.format, sink.file.records = kind.name, records.height
    if kind.record is Charge and "charge_id" not in records.columns and table.parts.max():
        records = _largest_parts(records, table.parts[records["position"]])
    sink.file.state = _state(records, max(len(table.lines) - 1, 0))  # the last may be unfinished
    return records


def settled_rows(records: pl.DataFrame, state: str | None) -> int:
    """How many rows of a table that has grown are as they were read before.

    None are if the new rows show that its dates or numbers are to be read another way.
    """
    rows = int((state or "0").split()[0])
    return rows if state == _state(records, rows) else 0


def _state(records: pl.DataFrame, rows: int) -> str:
    """A number of rows, and a hash of the sums of their numbers."""
    first = records.head(records["position"].search_sorted(rows))
    return f"{rows} {stable_id(str(first.select(cs.numeric().sum()).row(0)))}"


def _largest_parts(records: pl.DataFrame, parts: pl.Series) -> pl.DataFrame:
    """Exports that were joined end to end overlap as two files would: the larger total stands."""
    cell = [name for name in ("at_ms", "model_id", *OWNERS) if name in records.columns]
    amounts = cs.by_name("stated_usd", *TOKENS, require_all=False).cast(pl.Float64)
    total = pl.sum_horizontal(amounts).sum().over(*cell, "part")
    sized = records.with_columns(part=parts).with_columns(total=total)
    largest = pl.col("part").get(pl.col("total").arg_max()).over(cell)
    return sized.filter(pl.col("part") == largest).drop("part", "total")


def _skip_dated_totals(table: Table, records: pl.DataFrame) -> None:
    """A day's subtotal has the word as its model or after it, or else has it as its owner."""
    models = records["model_id"]
    names = models.unique()
    table.skip(models.is_in(names.filter(names.str.contains(rf"(?i)(?:^|\s){TOTAL}:?$")).to_list()))
    if (is_unnamed := models.fill_null("") == "").any():
        for owner in records.select(cs.by_name(*OWNERS, require_all=False)):
            table.skip(is_unnamed & owner.str.contains(rf"(?i)^{TOTAL}:?$"))


def _excuse_furniture(table: Table, undated: pl.Series) -> None:
    """Blank rows, rules, comments, totals and repeated headers have no time, and are no fault."""
    rows = pl.DataFrame(table.cells.take(undated.to_arrow())).fill_null("")
    cell = pl.all().str.strip_chars()
    is_blank = ~pl.any_horizontal(cell.str.contains(r"\w")) | pl.first().str.contains("^(?:# |```)")
    is_total = pl.any_horizontal(cell.str.contains(rf"(?i)^\W*{TOTAL}(?:\W|$)|\s{TOTAL}\W*$"))
    is_wordy = ~is_blank & ~pl.any_horizontal(cell.str.contains(r"^\d"))
    headers = rows.with_columns(undated.alias("#row")).filter(rows.select(is_wordy).to_series())
    repeats = [row for *cells, row in headers.iter_rows() if _is_header(table, cells, row)]
    is_excused = rows.select(is_blank | is_total).to_series() | undated.is_in(repeats)
    table.faults.scatter(undated.filter(is_excused), "")


def _is_header(table: Table, cells: list[str], row: int) -> bool:
    """Exports that were joined end to end repeat the header, which must not have changed."""
    names = list(map(column_name, cells))
    if not format_of(names, table.options):
        return False
    is_same = all(
        ours in (name, f"#{at}")
        for at, (name, ours) in enumerate(zip(names, table.columns, strict=True))
    )
    if not is_same or "more cells" in table.faults[row]:
        raise Refusal(
            f"line {table.lines[row]} starts a table with other columns. Give it a file of its own."
        )
    return True
