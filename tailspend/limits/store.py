"""The state file. It is SQLite, so that many hooks can share it while a load holds the ledger."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tailspend.home import Home, Stamp, stamp
from tailspend.ledger.errors import TailspendError

Store = sqlite3.Connection

VERSION = 1
WAIT_SECONDS = 20  # well within a hook's time-out, after which the run would go on unchecked


def state_path(home: Home) -> Path:
    """In a hidden folder, so that it is never read as a log."""
    return home.path / ".limits" / "state.sqlite"


def state_stamp(home: Home) -> tuple[Stamp, Stamp]:
    """While a wrapper has the state open, changes stay in the write-ahead log."""
    return stamp(state_path(home)), stamp(Path(f"{state_path(home)}-wal"))


def made_folder(home: Home) -> Path:
    home.create()
    (folder := state_path(home).parent).mkdir(mode=0o700, exist_ok=True)
    return folder


@contextmanager
def open_store(home: Home) -> Iterator[Store]:
    made_folder(home)
    path = state_path(home)
    try:
        with closing(sqlite3.connect(path, WAIT_SECONDS, isolation_level=None)) as store:
            _prepare(store, path)
            yield store
    except sqlite3.DatabaseError as error:
        is_damaged = not isinstance(error, sqlite3.OperationalError)
        remedy = " Delete it, and it is rebuilt from the ledger and the transcripts." * is_damaged
        raise TailspendError(f"{path}: {error}.{remedy}") from error


@contextmanager
def writing(store: Store) -> Iterator[None]:
    store.execute("begin immediate")
    with store:
        yield


def meta(store: Store, name: str) -> str | None:
    row = store.execute("select value from meta where name = ?", [name]).fetchone()
    return str(row[0]) if row else None


def set_meta(store: Store, name: str, value: str) -> None:
    store.execute("replace into meta values (?, ?)", [name, value])


def _prepare(store: Store, path: Path) -> None:
    (version,) = store.execute("pragma user_version").fetchone()
    if version > VERSION:
        raise TailspendError(f"{path} was written by a newer tailspend. Upgrade to use it.")
    if version < VERSION:
        schema = Path(__file__).with_name("schema.sql").read_text(encoding="utf-8")
        store.executescript(f"begin immediate; {schema}; pragma user_version = {VERSION}; commit")
    with suppress(sqlite3.OperationalError):  # the switch waits for nobody; the next try makes it
        store.execute("pragma journal_mode = wal")
    store.execute("pragma synchronous = normal")
