"""Merging exported ledgers on Spark, by the steps that a ledger takes with its own files."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from pyspark.sql import DataFrameReader, SparkSession, functions

from tailspend.analytics.derive import derive_billed, derive_logged
from tailspend.analytics.engine import Engine, sql
from tailspend.analytics.rules import Rules
from tailspend.fleet.cluster import session
from tailspend.fleet.engine import SparkEngine
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.export import Header, read_header
from tailspend.ledger.files import FileState, Problem
from tailspend.ledger.records import Call, Charge, Result
from tailspend.ledger.store import SCHEMA_VERSION

VIEWS: dict[str, tuple[str, type[msgspec.Struct]]] = {
    "picked_calls": ("seen_calls", Call),
    "picked_results": ("seen_results", Result),
    "picked_charges": ("seen_charges", Charge),
    "files": ("files", FileState),
    "problems": ("problems", Problem),
}


@contextmanager
def merged(folders: Sequence[str], master: str, rules: Rules) -> Iterator[Engine]:
    """One ledger of all the exports in these folders, ready for reports."""
    with session(master) as spark:
        places = [_place(folder) for folder in folders]
        if not (latest := _latest(spark, places)):
            raise TailspendError("There are no exports there. `tailspend export DIR` writes one.")
        rows = _reader(spark).parquet(*places)
        source = functions.col("_metadata.file_path")
        # Two teams' files can have one path, and so one id.
        own_id = functions.xxhash64(source, "file_id")
        rows = rows.where(source.isin(latest)).withColumn("file_id", own_id)
        for name, (table, kind) in VIEWS.items():
            columns = kind.__struct_fields__
            rows.where(rows.table_name == table).select(*columns).createOrReplaceTempView(name)
        db = SparkEngine(spark)
        db.create_tables(sql("tables"))
        db.view("picked_usage", "from usage")
        derive_logged(db, rules)
        derive_billed(db, rules)
        db.stage("totals", sql("totals", usage="usage"))
        yield db


def _latest(spark: SparkSession, places: list[str]) -> list[str]:
    """The address of each ledger's latest export. They must all be of this version."""
    rows = _reader(spark).schema("table_name string, name string, value string").parquet(*places)
    meta = defaultdict(list)
    for row in rows.where("table_name = 'meta'").select("*", "_metadata.file_path").collect():
        meta[row.file_path].append(row.asDict())
    files = sorted(file.replace(":///", ":/", 1) for file in rows.inputFiles())  # as in _metadata
    headers = {file: _header(file, meta[file]) for file in files}
    by_age = sorted(headers, key=lambda file: headers[file].exported_ms)
    return list({headers[file].ledger_id: file for file in by_age}.values())


def _header(file: str, rows: list[dict[str, str]]) -> Header:
    try:
        header = read_header(rows)
    except msgspec.ValidationError as error:
        raise TailspendError(f"{file} is not a tailspend export. Move it elsewhere.") from error
    if header.schema_version != SCHEMA_VERSION:
        raise TailspendError(
            f"{file} has ledger format {header.schema_version}, and this tailspend has "
            f"{SCHEMA_VERSION}. Bring both to one version and export again."
        )
    return header


def _reader(spark: SparkSession) -> DataFrameReader:
    return spark.read.options(recursiveFileLookup=True, pathGlobFilter="*.parquet")


def _place(folder: str) -> str:
    """A folder as Spark names it, which would otherwise take some signs as wildcards."""
    if "://" in folder:
        return folder
    if not Path(folder).exists():
        raise TailspendError(f"{folder} does not exist.")
    return "file:" + re.sub(r"[][{}*?\\]", r"\\\g<0>", Path(folder).resolve().as_posix())
