"""The DuckDB file: taking it in turn, querying it, and keeping its schema current."""

import os
import re
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tailspend.ledger.errors import TailspendError

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Row = dict[str, Any]

# `sql/schema_N.sql` takes a ledger from version N - 1 to N.
SCHEMA_VERSION = len(list(Path(__file__).with_name("sql").glob("schema_*.sql")))
WAIT_SECONDS = 600
# Cores share work by row group, and a change rewrites its whole group, so keep groups small.
ROW_GROUP_ROWS = 16_384
OPTIONS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
}


@cache
def ledger_sql(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8")


def literal(text: str) -> str:
    """Text as SQL, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


class Db:
    """An open ledger. Queries name their parameters as `$name`; unused ones are ignored."""

    def __init__(self, connection: "DuckDBPyConnection") -> None:
        self.connection = connection

    def run(self, sql: str, **params: object) -> "DuckDBPyConnection":
        used = {name: params[name] for name in re.findall(r"\$([a-z_]+)", sql) if name in params}
        return self.connection.execute(sql, used or None)

    def rows(self, sql: str, **params: object) -> list[Row]:
        result = self.run(sql, **params)
        names = [column[0] for column in result.description]
        return [dict(zip(names, row, strict=True)) for row in result.fetchall()]

    def value(self, sql: str, **params: object) -> Any:
        """The first column of the first row, or None."""
        return next((row[0] for row in self.run(sql, **params).fetchall()), None)

    def stage(self, name: str, sql: str, **params: object) -> None:
        """Keep a query's rows under a name until the ledger is closed."""
        self.run(f"create or replace temp table {name} as {sql}", **params)

    def reused(self, name: str, sql: str) -> str:
        """DuckDB keeps a materialized step by itself, more cheaply than a temporary table."""
        return sql

    def view(self, name: str, sql: str) -> None:
        """Name a query without running it."""
        self.run(f"create or replace temp view {name} as {sql}")

    def add(self, table: str, sql: str, **params: object) -> int:
        """Append a query's rows, matching columns by name, and count them."""
        return int(self.value(f"insert into {table} by name {sql}", **params))

    def add_rows(self, table: str, rows: list[tuple[Any, ...]]) -> None:
        with self.connection.appender(table) as appender:
            appender.append_rows(rows)

    def meta(self, name: str) -> str | None:
        value: str | None = self.value("select value from meta where name = $name", name=name)
        return value

    def set_meta(self, name: str, value: str) -> None:
        self.run("delete from meta where name = $name", name=name)
        self.run("insert into meta values ($name, $value)", name=name, value=value)

    @contextmanager
    def unordered(self) -> Iterator[None]:
        """Let rows be stored in any order, so that several cores can store them."""
        self.run("set preserve_insertion_order = false")
        try:
            yield
        finally:
            self.run("reset preserve_insertion_order")

    @contextmanager
    def checkpointing(self) -> Iterator[None]:
        """Write committed changes into the file on another core, while the caller only reads."""
        from concurrent.futures import ThreadPoolExecutor

        with self.connection.cursor() as other, ThreadPoolExecutor(1) as pool:
            written = pool.submit(other.execute, "checkpoint ledger")
            try:
                yield
            finally:
                written.result()  # a failure here is the cause of any that the caller met

    @contextmanager
    def transaction(self) -> Iterator[None]:
        self.connection.begin()
        try:
            yield
        except BaseException:
            self.connection.rollback()
            raise
        self.connection.commit()


class Ledger:
    """The ledger's file. DuckDB admits one process at a time, so hold it only while working."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._turn = threading.RLock()
        self._db: Db | None = None

    @contextmanager
    def open(self) -> Iterator[Db]:
        """Wait for the file, migrate it if it is old, and give it up afterwards. Calls may nest."""
        import duckdb

        with self._turn:
            if self._db:
                yield self._db
                return
            try:
                with self._connect() as connection:
                    self._db = Db(connection)
                    self._migrate(self._db)
                    yield self._db
            except (duckdb.OperationalError, duckdb.FatalException) as error:
                reason = str(error).splitlines()[0]
                raise TailspendError(f"{self.path}: cannot use the ledger. {reason}") from error
            except RuntimeError as error:
                if str(error) == "Query interrupted":  # what DuckDB makes of Ctrl-C
                    raise KeyboardInterrupt from error
                raise
            finally:
                self._db = None

    def _connect(self) -> "DuckDBPyConnection":
        import duckdb

        if "?" in str(self.path):  # DuckDB would put its log in another folder
            raise TailspendError(
                f'{self.path}: DuckDB cannot use a path with a "?". Set TAILSPEND_HOME.'
            )
        connection = duckdb.connect(config=OPTIONS | {"temp_directory": f"{self.path}.tmp"})
        if not self.path.exists():
            self._create(connection)
        attach = f"attach {literal(str(self.path))} as ledger"
        deadline = time.monotonic() + WAIT_SECONDS
        while True:
            try:
                return connection.execute(
                    f"{attach} (type duckdb, row_group_size {ROW_GROUP_ROWS}); use ledger"
                )
            except duckdb.IOException as error:
                is_busy = re.search("Could not set lock|already open in", str(error))
                if not is_busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _create(self, connection: "DuckDBPyConnection") -> None:
        """DuckDB never again opens a file that it only half made, so make it under another name."""
        draft = self.path.with_suffix(f".{os.urandom(4).hex()}.tmp")
        try:
            connection.execute(f"attach {literal(str(draft))} as draft (type duckdb); detach draft")
            with suppress(OSError):  # another process came first, or `attach` must do without links
                os.link(draft, self.path)
        finally:
            draft.unlink(missing_ok=True)

    def _migrate(self, db: Db) -> None:
        import duckdb

        try:
            version = int(db.meta("schema_version") or 0)
        except duckdb.CatalogException:
            version = 0
        if version > SCHEMA_VERSION:
            raise TailspendError(
                f"{self.path} was written by a newer tailspend (ledger format {version}; "
                f"this one reads up to {SCHEMA_VERSION}). Upgrade tailspend to open it."
            )
        for step in range(version + 1, SCHEMA_VERSION + 1):
            with db.transaction():
                db.run(ledger_sql(f"schema_{step}"))
                db.set_meta("schema_version", str(step))
