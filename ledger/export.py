"""The ledger as one Parquet file, in which `table_name` says what each row is."""

import os
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from tailspend.ledger.files import READ_ELSEWHERE
from tailspend.ledger.records import LATEST_MS, TABLES
from tailspend.ledger.store import SCHEMA_VERSION, Db, Row, literal

FILE_TABLES = (*TABLES.values(), "problems")  # their rows belong to a file
# What the ledger's own user has decided and been told. It is no business of another ledger.
OWN_TABLES = ("forgotten", "reports", "reported", "alerts")

Label = Annotated[str, Meta(min_length=1, max_length=200)]


class Header(Struct, frozen=True, omit_defaults=True):
    """The export's rows of `meta`."""

    schema_version: int
    ledger_id: Annotated[str, Meta(pattern="^[0-9a-f]{16}$")]
    exported_ms: Annotated[int, Meta(ge=0, le=LATEST_MS)]  # rises, even if the clock is set back
    machine: Label | None = None  # a push names its machine and user
    user: Label | None = None


def read_header(rows: Iterable[Row]) -> Header:
    return msgspec.convert({row["name"]: row["value"] for row in rows}, Header, strict=False)


def next_header(db: Db, machine: str | None = None, user: str | None = None) -> Header:
    ledger_id = db.meta("ledger_id") or os.urandom(8).hex()
    exported_ms = max(time.time_ns() // 10**6, int(db.meta("exported_ms") or 0) + 1)
    with db.transaction():
        db.set_meta("ledger_id", ledger_id)
        db.set_meta("exported_ms", str(exported_ms))
    return Header(SCHEMA_VERSION, ledger_id, exported_ms, machine, user)


def export(db: Db, folder: Path) -> Path:
    """Write the whole ledger, in the place of its previous export in that folder."""
    header = next_header(db)
    folder.mkdir(parents=True, exist_ok=True)
    target = folder / f"tailspend-{header.ledger_id}.parquet"
    draft = target.with_suffix(".tmp")
    try:
        write(db, draft, header, "select path from files", OWN_TABLES)
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        return draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write(db: Db, target: Path, header: Header, paths: str, tables: Iterable[str] = ()) -> None:
    """Write what the files at the query's `paths` showed, and any other tables whole."""
    # A reader's notes stay behind: wherever these files turn up again, they are read afresh.
    files = f"select * replace (null::varchar as state, {READ_ELSEWHERE} as reader_version)"
    db.stage("exported_files", f"{files} from files where path in ({paths})")
    db.run("create or replace temp table exported_meta (name varchar, value varchar)")
    db.add_rows("exported_meta", [(k, str(v)) for k, v in msgspec.to_builtins(header).items()])
    sources = {
        "meta": "exported_meta",
        "files": "exported_files",
        **{
            table: f"{table} where file_id in (select file_id from exported_files)"
            for table in FILE_TABLES
        },
        **{table: table for table in tables},
    }
    rows = " union all by name ".join(
        f"select '{table}' as table_name, * from {source}" for table, source in sources.items()
    )
    db.run(
        f"""
        copy ({rows}) to {literal(str(target))}
        (format parquet, compression zstd, preserve_order false, use_tmp_file false)
        """
    )
