"""Where a reader puts what it finds in one file."""

import os
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from pathlib import Path
from zoneinfo import ZoneInfo

from tailspend.ingest import origin
from tailspend.ingest.discover import Found
from tailspend.ingest.options import MAX_KEPT_PROBLEMS, ReadOptions
from tailspend.ledger.files import FileState, Problem
from tailspend.ledger.records import EARLIEST_MS, LATEST_MS, Record, TimeSource, to_ms


class BadRecord(ValueError):
    """One record cannot be used. The message never quotes it."""


class Sink:
    """Passes a file's records on to `emit`, and keeps count in `file`."""

    def __init__(
        self, found: Found, file: FileState, options: ReadOptions, emit: Callable[[Record], object]
    ) -> None:
        self.found, self.file, self.options, self._emit = found, file, options, emit
        self.zone: tzinfo = ZoneInfo(options.timezone) if options.timezone else UTC
        self.problems: list[Problem] = []

    def count(self) -> int:
        """Count one record of the file, and return its position."""
        self.file.records += 1
        return self.file.records

    def add(self, record: Record, position: int | None = None) -> None:
        """Keep a record. Without the position of one already counted, it is counted."""
        record.file_id = self.file.file_id
        record.position = position or self.count()
        self._emit(record)

    def reject(self, line: int, reason: str) -> None:
        self.file.rejected += 1
        if self.file.rejected <= MAX_KEPT_PROBLEMS:
            self.problems.append(Problem(self.file.file_id, line, reason))

    def warn(self, reason: str) -> None:
        """Say something about the whole file."""
        if (problem := Problem(self.file.file_id, None, reason)) not in self.problems:
            self.problems.append(problem)

    def ms(self, moment: datetime | None) -> int:
        """A record's own time, which must be there and be believable."""
        if moment is None:
            raise BadRecord("it has no timestamp")
        if not EARLIEST_MS <= (at_ms := to_ms(moment, self.zone)) < LATEST_MS:
            raise BadRecord("its time is not in the years 2000 to 2099")
        return at_ms

    @cached_property
    def fallback_time(self) -> tuple[int, TimeSource]:
        """The time for a record without one: a date in the path, else the file's own time."""
        dated = origin.time_in(f"{self.found.path}/{self.file.member}", self.zone)
        if dated is not None:
            return dated, TimeSource.PATH
        status = Path(os.fsdecode(self.found.copy or self.found.path)).stat()
        return min(max(status.st_mtime_ns // 10**6, EARLIEST_MS), LATEST_MS - 1), TimeSource.FILE

    @cached_property
    def job(self) -> str | None:
        if self.file.member:
            return origin.job_of(self.file.member, "")
        return origin.job_of(self.found.path, self.found.root)
