"""Reading a file of JSON: choosing its reader by content, then feeding it."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec
from xxhash import xxh3_128

from tailspend.ingest.formats.json_readers import JSON_READERS
from tailspend.ingest.json_reader import BadParts, JsonReader
from tailspend.ingest.json_scan import Data, is_wanted
from tailspend.ingest.options import (
    MAX_KEPT_PROBLEMS,
    MAX_TABLE_BYTES,
    MAX_UNRECOGNISED_BYTES,
    MIB,
    Refusal,
)
from tailspend.ingest.sink import Sink

if TYPE_CHECKING:
    from tailspend.ingest.table_cells import JsonRows

READERS = {reader.name: reader for reader in JSON_READERS if reader.resumes}
UNKNOWN = (
    "it is in no format that tailspend reads. A table of your own needs timestamp, session_id, "
    "model, input_tokens and output_tokens, or your names for them under [columns] in the settings."
)
TOO_LARGE = f"the table is larger than the limit of {MAX_TABLE_BYTES // MIB:,} MiB. Split it."

_decode = msgspec.json.Decoder(dict[str, Any]).decode


class JsonFile:
    """Takes what `json_scan` finds. Flat rows are gathered in `rows`, to be read as a table."""

    def __init__(self, sink: Sink, digest: xxh3_128) -> None:
        self.sink, self.digest = sink, digest
        self.reader: JsonReader | None = None
        self.rows: JsonRows | None = None
        self.needles: tuple[bytes, ...] = ()
        self._text_lines: list[int] = []
        if kind := READERS.get(sink.file.format or ""):
            self.reader = msgspec.json.decode(sink.file.state or "{}", type=kind)
            self.needles = kind.needles

    def record(self, data: Data, line: Callable[[], int]) -> None:
        if self.reader:
            try:
                self.reader.read(data, self.sink)
            except BadParts as parts:
                for reason in parts.args:
                    self.sink.reject(line(), reason)
        elif self.rows:
            self.rows.add(_decode(data), line())
        elif self._choose(_decode(data)) and is_wanted(data, self.needles):
            self.record(data, line)

    def text(self, line: int) -> None:
        if not (self.reader and self.reader.allows_text):
            self._text_lines.append(line)

    def block_done(self, data: memoryview) -> None:
        self.digest.update(data)
        file = self.sink.file
        if self.rows and file.position > MAX_TABLE_BYTES:
            raise Refusal(TOO_LARGE)
        is_lost = file.position > MAX_UNRECOGNISED_BYTES or file.rejected > MAX_KEPT_PROBLEMS
        if is_lost and not (self.reader or self.rows):
            raise Refusal(UNKNOWN)

    def finish(self) -> None:
        sink, reader = self.sink, self.reader
        if not (reader or self.rows):
            raise Refusal(self._why_unread())
        if not (reader and reader.allows_text):
            for line in self._text_lines:
                sink.reject(line, "it is not JSON")
        if reader:
            reader.finish(sink)
            sink.file.format = reader.name
            sink.file.state = msgspec.json.encode(reader).decode() if reader.resumes else None

    def _choose(self, record: dict[str, Any]) -> bool:
        if kind := next((kind for kind in JSON_READERS if kind.recognises(record)), None):
            self.reader, self.needles = kind(), kind.needles
            return True
        from tailspend.ingest.table_cells import JsonRows  # Polars is slow to import

        self.rows = JsonRows.starting_with(record, self.sink.options)
        return self.rows is not None

    def _why_unread(self) -> str:
        file = self.sink.file
        if self._text_lines:
            return UNKNOWN
        if self.sink.problems:
            first = self.sink.problems[0]
            return f"line {first.line} cannot be read: {first.reason}."
        if file.unfinished_line:
            return "its first record is cut short or unknown. It will load if it is completed."
        return UNKNOWN
