"""Turning a table into records, which stay in a frame: there may be millions."""

import polars as pl

from tailspend.ingest.options import MAX_KEPT_PROBLEMS
from tailspend.ingest.sink import Sink
from tailspend.ingest.table import LINE, Table, TableFormat
from tailspend.ingest.table_cells import excuse_totals


def read_table(kind: TableFormat, table: Table, sink: Sink) -> pl.DataFrame:
    """The records of a table's sound rows. A record's position is its row's number."""
    fields = {
        name: value if isinstance(value, pl.Expr) else pl.lit(value)
        for name, value in kind.read(table).items()
    }
    records = table.cells.select(
        LINE, file_id=pl.lit(sink.file.file_id, pl.Int64), position=pl.int_range(pl.len()), **fields
    )
    excuse_totals(table, records["at_ms"])
    faulty = records.select(LINE, fault=table.faults).filter(pl.col("fault") != "")
    for line, reason in faulty.head(MAX_KEPT_PROBLEMS).iter_rows():
        sink.reject(line, reason)
    sink.file.rejected += max(faulty.height - MAX_KEPT_PROBLEMS, 0)
    records = records.drop(LINE).filter(table.faults.is_null())
    sink.file.format, sink.file.records = kind.name, records.height
    sink.file.state = str(table.cells.height)
    return records
