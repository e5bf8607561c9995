"""Telling the user, on stderr, how a load is going and what it could not read."""

import sys
import time
from typing import TYPE_CHECKING

import click

from tailspend.ingest.load import Observer
from tailspend.ledger.files import UNFINISHED, full_name
from tailspend.terminal.output import warn

if TYPE_CHECKING:
    from tailspend.ingest.reading import Reading

SHOWN_PER_FILE = 5
SHOWN_IN_ALL = 50


class Progress(Observer):
    def __init__(self) -> None:
        self.files = self.records = self.refused = self.rejected = self.shown = 0
        self._is_terminal = sys.stderr.isatty()
        self._next_at = time.monotonic() + 1
        self._is_line_open = False

    def progress(self, done_files: int, all_files: int) -> None:
        if time.monotonic() >= self._next_at:
            self._next_at = time.monotonic() + (0.1 if self._is_terminal else 5)
            self._is_line_open = self._is_terminal
            end = "\r" if self._is_terminal else "\n"
            click.echo(f"Reading files: {done_files:,} of {all_files:,}{end}", err=True, nl=False)

    def loaded(self, readings: "list[Reading]") -> None:
        if self._is_line_open:
            click.echo("\x1b[K", err=True, nl=False)
        for reading in readings:
            file, before = reading.after, reading.before
            if file.refusal:
                self.refused += 1
                self._show(reading, None, file.refusal)
                continue
            self.files += 1
            self.rejected += file.rejected
            self.records += file.records + reading.restored
            if before and before.file_id == file.file_id:
                self.records -= min(before.records, file.records)
            for problem in reading.problems[:SHOWN_PER_FILE]:
                self._show(reading, problem.line, problem.reason)
            if file.unfinished_line:
                self._show(reading, file.unfinished_line, UNFINISHED)

    def _show(self, reading: "Reading", line: int | None, reason: str) -> None:
        self.shown += 1
        if self.shown <= SHOWN_IN_ALL:
            name = full_name(reading.after.path, reading.after.member)
            warn(f"{name}{f':{line}' if line else ''}: {reason}")
