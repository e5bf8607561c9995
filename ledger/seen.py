"""Adding and removing what files showed, while noting what that makes stale."""

import os

import msgspec

from tailspend.ledger.files import READ_ELSEWHERE, path_name
from tailspend.ledger.records import DAY_MS, TABLES
from tailspend.ledger.store import Db, ledger_sql

PICKED = "session_id in (select session_id from picked_sessions)"
ANY_UNPICKED = f"""
    select exists (from seen_calls where not {PICKED})
        or exists (from seen_results where not {PICKED})
"""


def add(db: Db, table: str, rows: str, **params: object) -> None:
    """Append the query `rows` to a table of what files showed."""
    first = db.value(f"select coalesce(max(rowid), -1) from {table}")
    db.add(table, rows, **params)
    _mark_stale(db, table, "rowid > $first", first=first)


def remove(db: Db, where: str, tables: tuple[str, ...] = (), **params: object) -> None:
    """Delete the rows that match `where`, from every seen_* table unless some are named."""
    for table in tables or TABLES.values():
        if _mark_stale(db, table, where, **params):
            # Links to other sessions go with the rows, so follow them first.
            pick_sessions(db, "select session_id from stale_sessions")
            db.add("stale_sessions", "select session_id, 1 as changed_rows from picked_sessions")
        db.run(f"delete from {table} where {where}", **params)


def pick_sessions(db: Db, sessions: str) -> bool:
    """Stage `picked_sessions`: a query's, and those that share their spend. True if that is all."""
    db.stage("picked_sessions", f"select distinct session_id from ({sessions})")
    while db.value(ANY_UNPICKED):
        if not db.add("picked_sessions", ledger_sql("linked_sessions")):
            return False
    return True


def drop_files(db: Db, where: str, **params: object) -> None:
    """Delete the rows of `files` that match, and all that those files showed."""
    db.stage("dropped", f"select file_id from files where {where}", **params)
    if db.value("select count(*) from dropped"):
        named = "file_id in (select file_id from dropped)"
        remove(db, named)
        db.run(f"delete from problems where {named}; delete from files where {named}")


def forget(db: Db, path: str) -> int:
    """Undo the load of a file, or of every file below a folder. Returns how many files."""
    path = path_name(path.rstrip(os.sep) or path)
    with db.transaction():
        db.stage("named", f"select distinct path from files where {_under('$path')}", path=path)
        count = db.add("forgotten", "select path, $path as named from named", path=path)
        # An export takes with it the files that no other export brought, unless read here since.
        is_named = "coalesce(carrier in (from named), false)"
        db.stage("orphans", f"select path from restored group by path having bool_and({is_named})")
        db.run(f"delete from restored where {is_named} or path in (from named)")
        is_orphan = f"path in (from orphans) and reader_version = {READ_ELSEWHERE}"
        drop_files(db, f"path in (from named) or ({is_orphan})")
    return count


def forgotten(db: Db) -> set[str]:
    return {row["path"] for row in db.rows("select path from forgotten")}


def readmit(db: Db, paths: list[str]) -> None:
    """Let in again what was forgotten at these paths, but not what was singled out below them."""
    db.run(
        f"""
        delete from forgotten using (select unnest(from_json($paths, '["varchar"]')) as given)
        where {_under("given")} and starts_with(given, named)
        """,
        paths=msgspec.json.encode(list(map(path_name, paths))).decode(),
    )


def _under(top: str) -> str:
    """The SQL condition that `path` is the file `top`, or lies below that folder."""
    return f"(path = {top} or starts_with(path, rtrim({top}, '{os.sep}') || '{os.sep}'))"


def _mark_stale(db: Db, table: str, where: str, **params: object) -> int:
    if table == "seen_charges":
        days = f"select at_ms // {DAY_MS} as day, count(*) as changed_rows from {table}"
        return db.add("stale_days", f"{days} where {where} group by day", **params)
    if table in ("seen_errors", "problems"):
        return 0
    sessions = f"select session_id, count(*) as changed_rows from {table} where {where}"
    return db.add("stale_sessions", f"{sessions} group by session_id", **params)
