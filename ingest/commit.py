"""Putting readings into the ledger: a file's rows and its position commit together."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby

import msgspec
from msgspec.structs import astuple

from tailspend.ingest.options import Refusal
from tailspend.ingest.reading import Reading, refused
from tailspend.ingest.staging import Staged
from tailspend.ledger import seen
from tailspend.ledger.files import FileState
from tailspend.ledger.records import TABLES, Record, TimeSource
from tailspend.ledger.store import Db, ledger_sql


@dataclass
class Batch:
    readings: list[Reading] = field(default_factory=list)
    staged: list[Staged] = field(default_factory=list)


def known_files(db: Db, paths: Iterable[str]) -> dict[str, dict[str, FileState]]:
    """The latest version of each member of these files."""
    rows = db.rows(
        """
        select * from files
        where path in (select unnest(from_json($paths, '["varchar"]')))
        order by version
        """,
        paths=msgspec.json.encode(list(paths)).decode(),
    )
    known: dict[str, dict[str, FileState]] = {}
    for row in rows:
        known.setdefault(row["path"], {})[row["member"]] = FileState(**row)
    return known


def commit(db: Db, batch: Batch) -> tuple[list[Reading], set[str]]:
    """Returns the readings applied, and the paths whose state changed while they were read."""
    restored = [kept for one in _wanted(db, batch.readings) if (kept := _restored(db, one))]
    known = known_files(db, {reading.after.path for reading in restored})
    readings, overtaken = [], set()
    for reading in _wanted(db, restored):  # an export also says what is forgotten
        if known.get(reading.after.path, {}).get(reading.after.member) == reading.before:
            readings.append(reading)
        else:
            overtaken.add(reading.after.path)
    with db.transaction():
        _stage_changes(db, readings)
        if rereads := [reading for reading in readings if reading.replace_from is not None]:
            _remove_reread(db)
        _add_records(db, batch.staged)
        for reading in readings:
            if reading.is_edit:
                seen.remove(db, EDITED, ("seen_calls",), file_id=reading.after.file_id)
        _record_files(db, readings, has_known=bool(known))
        if rereads:
            version = rereads[0].after.reader_version
            db.run(ledger_sql("keep_after_rereading"), reader_version=version)
    for staged in batch.staged:
        staged.path.unlink()
    return readings, overtaken


def _wanted(db: Db, readings: list[Reading]) -> list[Reading]:
    forgotten = seen.forgotten(db)
    return [reading for reading in readings if reading.after.path not in forgotten]


def _restored(db: Db, reading: Reading) -> Reading | None:
    """Restore an export first, since that can safely be repeated. A push is no file to list."""
    if not reading.export:
        return reading
    from tailspend.ingest.restore import restore

    file, (copy, is_trusted) = reading.after, reading.export
    try:
        header, reading.restored = restore(db, copy, file.path, is_trusted)
    except Refusal as error:
        refusal = refused(file.path, file.member, reading.before, str(error))
        for name in ("size", "stamp", "reader_version"):
            setattr(refusal.after, name, getattr(file, name))
        return refusal
    finally:
        copy.unlink()
    return None if header.machine and not is_trusted else reading


REREAD_FILES = "select changed_id from changes where replace_from is not null"
REREAD = f"""
    file_id in ({REREAD_FILES})
    and position >= (select replace_from from changes where changed_id = file_id)
"""
# The rows of a table's earlier versions, for the sessions and the time span that it now covers.
EDITED = """
    file_id in (
        select old.file_id
        from files as old
        inner join changes on old.path = changes.path and old.member = changes.member
        where changes.changed_id = $file_id and old.file_id <> $file_id
    )
    and session_id in (select session_id from seen_calls where file_id = $file_id)
    and at_ms >= (select min(at_ms) from seen_calls where file_id = $file_id)
    and at_ms < (
        -- A spreadsheet may have cut the times to whole minutes or seconds.
        select max(at_ms)
            + if(max(at_ms % 60000) = 0, 60000, if(max(at_ms % 1000) = 0, 1000, 1))
        from seen_calls
        where file_id = $file_id
    )
"""


def _stage_changes(db: Db, readings: list[Reading]) -> None:
    db.run(
        """
        create or replace temp table changes (
            changed_id bigint, path varchar, member varchar, is_read boolean, replace_from bigint
        )
        """
    )
    rows = [
        (file.file_id, file.path, file.member, file.refusal is None, reading.replace_from)
        for reading in readings
        for file in [reading.after]
    ]
    db.add_rows("changes", rows)


def _remove_reread(db: Db) -> None:
    """Sets aside what `keep_after_rereading.sql` needs of the rows."""
    calls = "select file_id, position, call_id, at_ms, is_time_estimated from seen_calls"
    db.stage("earlier_calls", f"{calls} where {REREAD} and (is_time_estimated or source = 'plain')")
    results = "select distinct file_id, run_id, at_ms, time_source from seen_results"
    db.stage("earlier_results", f"{results} where {REREAD} and time_source = {TimeSource.FILE:d}")
    seen.remove(db, REREAD)
    db.run(f"delete from problems where file_id in ({REREAD_FILES})")


def _add_records(db: Db, staged: list[Staged]) -> None:
    def kind(file: Staged) -> tuple[str, str]:
        return TABLES[file.record], file.path.suffix

    for (table, suffix), group in groupby(sorted(staged, key=kind), key=kind):
        files = list(group)
        types = {row["column_name"]: row["column_type"] for row in db.rows(f"describe {table}")}
        if suffix == ".parquet":
            rows = f"""(
                from read_parquet($files, union_by_name = true)
                union all by name from {table} where false
            )"""
        else:
            rows = f"read_json($files, format = 'newline_delimited', columns = {types})"
        query = f"""
            select {_with_defaults(files[0].record)} from {rows}
            where file_id in (select changed_id from changes where is_read)
        """
        seen.add(db, table, query, files=[str(file.path) for file in files])


def _with_defaults(record: type[Record]) -> str:
    """A record leaves out the fields that have their default."""
    columns = []
    for spec in msgspec.structs.fields(record):
        if spec.required or spec.default is None:
            columns.append(spec.name)
        else:
            default = msgspec.json.encode(spec.default).decode().replace('"', "'")
            columns.append(f"coalesce({spec.name}, {default}) as {spec.name}")
    return ", ".join(columns)


def _record_files(db: Db, readings: list[Reading], has_known: bool) -> None:
    if has_known:
        # A refusal says nothing of a member that is gone, or of a version that is past.
        db.run(
            """
            delete from files
            where file_id in (select changed_id from changes)
                or (path in (select path from changes) and position = 0);
            update files set refusal = null, unfinished_line = null, stamp = -1
            where path in (select path from changes)
            """
        )
    db.add_rows("files", [astuple(reading.after) for reading in readings])
    db.add_rows("problems", [astuple(one) for reading in readings for one in reading.problems])
