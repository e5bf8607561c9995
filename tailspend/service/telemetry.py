"""Keeping received telemetry: only its usage, in a file for each day, which loads like any other.

An append is durable in milliseconds, and never waits for the ledger.
"""

import json
import mmap
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from tailspend.home import Home
from tailspend.ingest.discover import Found
from tailspend.ingest.formats import otel
from tailspend.ingest.json_reader import BadParts
from tailspend.ingest.options import MIB, ReadOptions, Refusal
from tailspend.ingest.sink import Sink
from tailspend.ledger.files import new_file
from tailspend.ledger.records import Record

MAX_SIGNALS, MAX_LINES_BYTES = 100_000, 128 * MIB
TOO_MANY = (
    f"An export may hold {MAX_SIGNALS:,} records, and {MAX_LINES_BYTES // MIB} MiB of usage "
    "attributes. Send smaller batches."
)
# The attributes that the reader uses. Any other might hold a prompt or an answer.
KEPT_NAMES = {
    "event.name",
    otel.OPERATION,
    *(field.encode_name for field in msgspec.structs.fields(otel.ClaudeEvent)),
    *" ".join(otel.SPAN_NAMES.values()).split(),
}
VALUE_KINDS = {int: "intValue", float: "doubleValue"}
LOG_NESTING = ("resourceLogs", "scopeLogs", "logRecords")
SPAN_NESTING = ("resourceSpans", "scopeSpans", "spans")


def usage_lines(export: otel.Export) -> tuple[bytes, list[str]]:
    """A line of OTLP JSON for each call or failed call, and why any other was unusable."""
    lines, reasons, size = [], [], 0
    records: list[Record] = []
    sink = Sink(Found("", "", 0, 0), new_file("", "", 1), ReadOptions(), records.append)
    for count, (signal, values) in enumerate(otel.signals(export), 1):
        # Each line repeats its resource's attributes, so a small export could make large lines.
        if count > MAX_SIGNALS or size > MAX_LINES_BYTES:
            raise Refusal(TOO_MANY)
        if not (kept := {name: values[name] for name in values if name in KEPT_NAMES}):
            continue
        size += len(line := _line(signal, kept))
        try:
            otel.Telemetry().read(line, sink)
        except (BadParts, msgspec.DecodeError) as error:
            reasons.append(str(error))
        if records:
            lines.append(line)
            records.clear()
    return b"".join(lines), reasons


def _line(signal: otel.Signal, values: otel.Attributes) -> bytes:
    # A span's name is free text. The reader only asks whether it is Claude Code's.
    name = "claude_code." if signal.name.startswith("claude_code.") else ""
    bare = msgspec.to_builtins(replace(signal, name=name, attributes=[]))
    record = {key: value for key, value in bare.items() if value}
    record["attributes"] = [
        {"key": key, "value": {VALUE_KINDS.get(type(value), "stringValue"): value}}
        for key, value in values.items()
    ]
    nesting = SPAN_NESTING if signal.end_time_unix_nano else LOG_NESTING
    for key in reversed(nesting):
        record = {key: [record]}
    return json.dumps(record, separators=(",", ":")).encode() + b"\n"


def append(home: Home, lines: bytes) -> None:
    """Returns once the lines would survive a power cut."""
    home.telemetry.mkdir(mode=0o700, exist_ok=True)
    path = home.own_log(home.telemetry, f"{datetime.now(UTC):%Y-%m-%d}")
    with FileLock(home.telemetry / ".lock"), path.open("a+b") as file:
        is_new = not _drop_torn_line(file)
        file.write(lines)
        file.flush()
        os.fsync(file.fileno())
        if is_new and os.name == "posix":
            _sync_names(home.telemetry)
            _sync_names(home.path)


def _drop_torn_line(file: IO[bytes]) -> int:
    """A kill or a full disk can leave half a line, which was never acknowledged."""
    if not (size := file.seek(0, os.SEEK_END)):
        return 0
    with mmap.mmap(file.fileno(), size, access=mmap.ACCESS_READ) as content:
        whole = content.rfind(b"\n") + 1
    return file.truncate(whole) if whole < size else size


def _sync_names(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
