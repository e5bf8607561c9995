"""Reading what is new in one file. Nothing here touches the ledger, so it runs in any process."""

import re
from collections.abc import Iterator
from errno import EDQUOT, EFBIG, ENOSPC
from io import BufferedReader, BytesIO
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import stringzilla
from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_128

from tailspend.ingest.discover import Found
from tailspend.ingest.json_file import READERS, TOO_LARGE, UNKNOWN, JsonFile
from tailspend.ingest.json_scan import scan
from tailspend.ingest.options import MAX_TABLE_BYTES, MIB, ReadOptions, Refusal
from tailspend.ingest.sink import Sink
from tailspend.ingest.staging import Staging
from tailspend.ingest.unpack import Member, members
from tailspend.ledger.files import FileState, Problem, new_file

if TYPE_CHECKING:
    from tailspend.ingest.table import Table, TableFormat

STARTS_AS_JSON = re.compile(rb"(?:\xef\xbb\xbf)?\s*(?:\{|\[\s*\{)")


class Reading(Struct, gc=False):
    """What one reading changes. It holds only if the ledger still has `before` for the file."""

    before: FileState | None
    after: FileState
    problems: list[Problem] = []
    # The rows from this position on have been read anew, and so have all the problems.
    replace_from: int | None = None
    # The rows replace those of the file's earlier versions that they cover.
    is_edit: bool = False
    # A copy of the file, if it is a ledger's export; and whether it lay on this machine.
    export: tuple[Path, bool] | None = None
    restored: int = 0  # records that the export added


class FileReader:
    def __init__(self, options: ReadOptions, staging: Staging) -> None:
        self.options, self.staging, self.version = options, staging, options.version()

    def read(self, found: Found, known: dict[str, FileState]) -> list[Reading]:
        """A reading for each member of a file, given what the ledger knows of them."""
        readings: list[Reading] = []
        try:
            with open(found.copy or found.path, "rb") as file:  # noqa: PTH123 - quicker
                for member in members(file, found.size):
                    readings.append(self._member(found, member, known.get(member.name)))
            if not readings:
                raise Refusal("it is empty.")
            if member.is_sheet:  # notes and pivot tables beside the usage are no fault
                readings = [one for one in readings if one.after.refusal != UNKNOWN] or readings[:1]
        except (Refusal, OSError) as error:
            if isinstance(error, OSError) and error.errno in (ENOSPC, EDQUOT, EFBIG):
                raise  # our own scratch space, not the user's file
            reason = (
                f"it cannot be opened: {error.strerror}." if isinstance(error, OSError) else error
            )
            if not isinstance(error, Refusal | PermissionError):
                found = found._replace(stamp=0)  # the fault may pass, so try again next time
            readings = [refused(found.path, "", known.get(""), str(reason))]
        for reading in readings:
            after = reading.after
            after.size, after.stamp = found.size, found.stamp
            if after.refusal and after.reader_version != self.version:
                after.format = after.state = None  # an older reader's, so start again next time
            after.reader_version = self.version
        return readings

    def _member(self, found: Found, member: Member, before: FileState | None) -> Reading:
        try:
            return self._new_part(found, member, before)
        except Refusal as error:
            return refused(found.path, member.name, before, str(error))

    def _new_part(self, found: Found, member: Member, before: FileState | None) -> Reading:
        if before is None:
            return self._whole(found, member, Reading(None, new_file(found.path, member.name, 1)))
        stream, digest = member.open(), xxh3_128()
        if before.position and _hash(stream, before.position, digest) != before.content_hash:
            rewritten = new_file(found.path, member.name, before.version + 1)
            return self._whole(found, member, Reading(before, rewritten))
        is_same_reader = before.reader_version == self.version
        if is_same_reader and before.format in READERS:
            reading = Reading(before, replace(before, refusal=None))
            return self._json(stream, digest, self._sink(found, reading), reading)
        again = Reading(before, new_file(found.path, member.name, before.version), replace_from=0)
        return self._whole(found, member, again)

    def _whole(self, found: Found, member: Member, reading: Reading) -> Reading:
        stream, sink = member.open(), self._sink(found, reading)
        if STARTS_AS_JSON.match(stream.peek(64)):
            return self._json(stream, xxh3_128(), sink, reading)
        if stream.peek(4).startswith(b"PAR1"):
            return self._export(found, stream, reading)
        head = stream.read(MIB)
        if not head.removeprefix(b"\xef\xbb\xbf").strip():
            raise Refusal("it is empty.")
        from tailspend.ingest import table_cells  # Polars is slow to import

        if not table_cells.find_header(table_cells.as_utf8(head.rsplit(b"\n", 1)[0]), self.options):
            if b"\0" in head[:1024]:
                raise Refusal(UNKNOWN)
            return self._json(member.open(), xxh3_128(), sink, reading)
        with BytesIO() as whole:  # grows in place, where joining would copy it all again
            whole.writelines(chain([head], _chunks(stream, MAX_TABLE_BYTES)))
            data = whole.getvalue()
        if len(data) > MAX_TABLE_BYTES:
            raise Refusal(TOO_LARGE)
        file = reading.after
        file.position, file.content_hash = len(data), xxh3_128(data).hexdigest()
        data = table_cells.as_utf8(data)
        file.lines = stringzilla.count(data, b"\n")
        if not (header := table_cells.find_header(data, self.options)):
            raise Refusal(UNKNOWN)
        table = table_cells.csv_table(data, header, self.options)
        del data
        return self._table(header.format, table, sink, reading)

    def _json(
        self, stream: "BufferedReader[Any]", digest: xxh3_128, sink: Sink, reading: Reading
    ) -> Reading:
        file = JsonFile(sink, digest)
        scan(stream, file, sink)
        file.finish()
        reading.after.content_hash = digest.hexdigest()
        if file.rows:
            return self._table(file.rows.format, file.rows.table(self.options), sink, reading)
        return reading

    def _export(self, found: Found, stream: "BufferedReader[Any]", reading: Reading) -> Reading:
        file, digest = reading.after, xxh3_128()
        with (copy := self.staging.path(f"{file.file_id}.export")).open("wb") as target:
            while chunk := stream.read(MIB):
                file.position += target.write(chunk)
                digest.update(chunk)
        file.format, file.content_hash = "tailspend export", digest.hexdigest()
        reading.export = copy, not found.is_received
        return reading

    def _table(self, kind: "TableFormat", table: "Table", sink: Sink, reading: Reading) -> Reading:
        from tailspend.ingest.table_reader import read_table, settled_rows

        records = read_table(kind, table, sink)
        if reading.replace_from == 0 and (before := reading.before):
            is_same_reader = before.reader_version == self.version
            reading.replace_from = settled_rows(records, before.state) if is_same_reader else 0
        new = records.filter(records["position"] >= (reading.replace_from or 0))
        self.staging.add_frame(kind.record, new)
        reading.is_edit = kind.is_editable and reading.after.version > 1
        return reading

    def _sink(self, found: Found, reading: Reading) -> Sink:
        sink = Sink(found, reading.after, self.options, self.staging.add)
        sink.problems = reading.problems
        return sink


def refused(path: str, member: str, before: FileState | None, reason: str) -> Reading:
    """Whatever the file showed before still stands."""
    return Reading(before, replace(before or new_file(path, member, 1), refusal=reason))


def _hash(stream: "BufferedReader[Any]", size: int, digest: xxh3_128) -> str:
    for chunk in _chunks(stream, size):
        digest.update(chunk)
    return digest.hexdigest()


def _chunks(stream: "BufferedReader[Any]", size: int) -> Iterator[bytes]:
    while size and (chunk := stream.read(min(size, MIB))):
        size -= len(chunk)
        yield chunk
