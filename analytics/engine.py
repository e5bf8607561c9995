"""What the metric SQL needs from a database, and where that SQL is kept."""

from functools import cache
from pathlib import Path
from typing import Any, Protocol

from tailspend.ledger.store import Row


class Engine(Protocol):
    """Runs SQL in DuckDB's dialect. The ledger's `Db` is one; Spark can stand in for it."""

    def rows(self, sql: str, **params: object) -> list[Row]: ...

    def stage(self, name: str, sql: str, **params: object) -> None: ...

    def reused(self, name: str, sql: str) -> str:
        """The body for `name as materialized (...)`, a step that its query reads several times."""

    def view(self, name: str, sql: str) -> None: ...

    def add(self, table: str, sql: str, **params: object) -> object: ...

    def add_rows(self, table: str, rows: list[tuple[Any, ...]]) -> None: ...


def sql(name: str, **fragments: object) -> str:
    """The query in `sql/NAME.sql`. Fragments fill its `{slots}`, so they are never users' text."""
    return _text(name).format(**fragments)


@cache
def _text(name: str) -> str:
    return (Path(__file__).with_name("sql") / f"{name}.sql").read_text(encoding="utf-8")
