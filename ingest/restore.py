"""Taking in another ledger's export, of which nothing is trusted."""

import re
from collections import defaultdict
from pathlib import Path

import msgspec
from msgspec.structs import astuple, replace

from tailspend.ingest.options import MAX_EXPORT_ROWS, Refusal
from tailspend.ingest.unpack import Allowance
from tailspend.ledger import seen
from tailspend.ledger.export import FILE_TABLES, OWN_TABLES, Header, read_header
from tailspend.ledger.files import READ_ELSEWHERE, FileState, new_file
from tailspend.ledger.records import EARLIEST_MS, LATEST_MS, MAX_COUNT, MAX_USD, TimeSource
from tailspend.ledger.store import SCHEMA_VERSION, Db, literal

NOT_AN_EXPORT = "it is Parquet, but not a whole, undamaged export of a tailspend ledger."
RANGES = {
    r"(at|slot|made|delivered)_ms": (EARLIEST_MS, LATEST_MS),
    r".*_tokens|calls|web_searches|turns|duration_ms|lines|records|rejected": (0, MAX_COUNT),
    r".*_usd": (-MAX_USD, MAX_USD),
    r"time_source": (min(TimeSource).value, max(TimeSource).value),
    r"version": (1, 10**9),
}


def restore(db: Db, copy: Path, carrier: str, is_trusted: bool) -> tuple[Header, int]:
    """Add the records of the export at `copy`, and count them. Doing so twice changes nothing.

    Only a trusted export, one that lies on this machine, may speak of this machine's paths or
    say what has been reported. `carrier` is the path by which it can be forgotten.
    """
    import duckdb

    try:
        db.view("incoming", f"from read_parquet({literal(str(copy))})")
        header = _checked(db, copy.stat().st_size)
        is_backup = is_trusted and not header.machine
        if header.machine and header.ledger_id == db.meta("ledger_id"):
            return header, 0  # pushed to its own service
        with db.transaction():
            records = _add_files(db, header, None if header.machine else carrier, is_backup)
            for table in OWN_TABLES if is_backup else ():
                db.add(table, f"{_rows(db, table)} except from {table}")
            # What this ledger holds has been let in since, or was never the same file.
            db.run("delete from forgotten where path in (select path from files)")
    except (duckdb.OperationalError, duckdb.FatalException):
        raise  # the trouble lies with the ledger or its disk
    except (duckdb.Error, msgspec.ValidationError) as error:
        raise Refusal(NOT_AN_EXPORT) from error
    return header, records


def _checked(db: Db, size: int) -> Header:
    limit = max(MAX_EXPORT_ROWS, size)
    if db.value("select count(*) from incoming") > limit:
        raise Refusal(f"it holds more than the limit of {limit:,} rows for a file of its size.")
    columns = {row["column_name"]: row["column_type"] for row in db.rows("describe incoming")}
    if not all(
        re.fullmatch(r"\w+ [A-Z]+(\(\d+,\d+\))?", " ".join(pair)) for pair in columns.items()
    ):
        raise Refusal(NOT_AN_EXPORT)
    texts = [
        f'coalesce(sum(strlen("{name}")), 0)' for name in columns if columns[name] == "VARCHAR"
    ]
    faults = [
        f'bool_or("{name}" not between {low} and {high})'
        for pattern, (low, high) in RANGES.items()
        for name in columns
        if re.fullmatch(pattern, name)
    ]
    query = f"select {' + '.join(['0', *texts])}, {', '.join(['false', *faults])} from incoming"
    text_bytes, *found = db.run(query).fetchall()[0]
    Allowance(size).spend(text_bytes)
    header = read_header(db.rows("select name, value from incoming where table_name = 'meta'"))
    if header.schema_version > SCHEMA_VERSION:
        raise Refusal("a newer tailspend exported it. Upgrade tailspend to read it.")
    if any(found):
        raise Refusal(NOT_AN_EXPORT)
    return header


def _add_files(db: Db, header: Header, carrier: str | None, is_backup: bool) -> int:
    taken, places = _placed(db, header, is_backup)
    db.run("create or replace temp table taken (old_id bigint, new_id bigint, path varchar)")
    db.add_rows("taken", [(old_id, file.file_id, file.path) for old_id, file in taken])
    seen.drop_files(db, "path in (select path from taken)")
    db.add_rows("files", [astuple(file) for _, file in taken])
    for table in FILE_TABLES:
        swaps = "new_id as file_id"
        if table in ("seen_calls", "seen_results"):
            swaps += ", coalesce(machine, $machine) as machine"
            swaps += ", coalesce(user_name, $user) as user_name"
        rows = f"""
            select theirs.* replace ({swaps})
            from ({_rows(db, table)}) as theirs inner join taken on file_id = old_id
        """
        seen.add(db, table, rows, machine=header.machine, user=header.user)
    db.run("create or replace temp table brought as from restored limit 0")
    db.add_rows(
        "brought", [(path, carrier, header.ledger_id, header.exported_ms) for path in places]
    )
    db.run(
        """
        delete from restored using brought
        where restored.path = brought.path and restored.carrier is not distinct from brought.carrier
            and restored.exported_ms <= brought.exported_ms;
        insert into restored from brought
        """
    )
    return sum(file.records for _, file in taken)


def _placed(
    db: Db, header: Header, is_backup: bool
) -> tuple[list[tuple[int, FileState]], set[str]]:
    """The files to take, each with its id in the export; and all the paths that it accounts for.

    A file keeps its path where that takes nothing from this ledger. Otherwise it goes in a folder
    named after its ledger, and what both show is merged like any other repeat.
    """
    theirs = _by_path(db, _rows(db, "files"))
    folder = f"{header.machine or 'export'}#{header.ledger_id}"
    if header.machine and db.rows("from forgotten where named = $name limit 1", name=folder):
        raise Refusal(f"its machine was forgotten. `tailspend ingest {folder}` lets it in again.")
    names = f"select unnest([path, {literal(folder)} || '/' || ltrim(path, '/')]) from incoming"
    ours = _by_path(db, f"from files where position > 0 and path in ({names})")
    latest = "select path, max(exported_ms) from restored where ledger_id = $id group by path"
    earlier = dict(db.run(latest, id=header.ledger_id).fetchall())
    forgotten = seen.forgotten(db)
    is_our_own = header.ledger_id == db.meta(
        "ledger_id"
    )  # so no file here is behind its copy there
    taken, places = [], set()
    for path, files in theirs.items():
        held = ours.get(path, [])
        is_read_here = any(file.reader_version != READ_ELSEWHERE for file in held)
        is_free = not held or (path in earlier and not is_read_here)
        if is_backup and not is_free and (is_our_own or _contents(files) <= _contents(held)):
            places |= {path} & earlier.keys()
            continue
        place = path if is_backup and is_free else f"{folder}/{path.lstrip('/')}"
        if place in forgotten or (is_backup and path in forgotten) or place in places:
            continue
        places.add(place)
        if earlier.get(place, -1) < header.exported_ms:
            taken += [(file.file_id, _moved(file, place)) for file in files]
    return taken, places


def _moved(file: FileState, path: str) -> FileState:
    file_id = new_file(path, file.member, file.version).file_id
    return replace(file, file_id=file_id, path=path, state=None, reader_version=READ_ELSEWHERE)


def _contents(files: list[FileState]) -> set[tuple[int, str]]:
    return {(file.file_id, file.content_hash) for file in files if file.position}


def _by_path(db: Db, query: str) -> dict[str, list[FileState]]:
    found = defaultdict(list)
    for file in msgspec.convert(db.rows(query), list[FileState]):
        found[file.path].append(file)
    return dict(found)


def _rows(db: Db, table: str) -> str:
    """The query for the export's rows of one table."""
    columns = ", ".join(f'"{row["column_name"]}"' for row in db.rows(f"describe {table}"))
    return f"select {columns} from incoming where table_name = '{table}'"
