"""Scratch files that carry records from the readers to DuckDB, which loads them in bulk."""

from collections import defaultdict
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from tailspend.ledger.records import TABLES, Record

if TYPE_CHECKING:
    import polars as pl

HELD_RECORDS = 256  # so few that they are still in the processor's cache when they are written


class Staged(NamedTuple):
    record: type[Record]
    path: Path  # JSON lines, or Parquet


class Staging:
    """Writes to files whose names start with `stem`."""

    def __init__(self, stem: Path) -> None:
        self._stem = stem
        self._held: dict[type[Record], list[Record]] = defaultdict(list)
        self._files: set[Staged] = set()

    def path(self, suffix: str) -> Path:
        return self._stem.with_suffix(f".{suffix}")

    def add(self, record: Record) -> None:
        held = self._held[type(record)]
        held.append(record)
        if len(held) >= HELD_RECORDS:
            self._write(type(record))

    def add_frame(self, record: type[Record], rows: "pl.DataFrame") -> None:
        path = self.path(f"{len(self._files)}.parquet")
        rows.write_parquet(path, compression="uncompressed", statistics=False)
        self._files.add(Staged(record, path))

    def close(self) -> list[Staged]:
        for record in list(self._held):
            self._write(record)
        return sorted(self._files, key=lambda staged: staged.path)

    def _write(self, record: type[Record]) -> None:
        path = self.path(f"{TABLES[record]}.jsonl")
        with path.open("ab") as file:
            file.write(msgspec.json.Encoder().encode_lines(self._held.pop(record)))
        self._files.add(Staged(record, path))
