"""Getting at a file's bytes through gzip, zstd, zip, Excel workbooks and UTF-16."""

import codecs
import io
import json
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial, reduce
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from tailspend.ingest.options import (
    MAX_SHEET_CELLS,
    MAX_UNPACKED_BYTES,
    MAX_UNPACKED_RATIO,
    MIB,
    Refusal,
)

if TYPE_CHECKING:
    from fastexcel import ExcelSheet

GZIP, ZSTD, ZIP = b"\x1f\x8b", b"\x28\xb5\x2f\xfd", b"PK\x03\x04"
CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,7})""")  # as a workbook's XML places one


class Member(NamedTuple):
    """A whole file, or one entry of an archive. Each `open` reads it from its start."""

    name: str
    open: Callable[[], "io.BufferedReader[Any]"]
    is_sheet: bool = False


class Allowance:
    """How much a file may still unpack to."""

    def __init__(self, packed_bytes: int) -> None:
        self.limit = self.left = max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_bytes)

    def spend(self, size: int) -> None:
        self.left -= size
        if self.left < 0:
            raise Refusal(
                f"it unpacks to more than the limit of {self.limit // MIB:,} MiB. "
                "If it is sound, unpack it yourself."
            )


class Unpacking(io.RawIOBase):
    """A decoder's output as a stream, with its failures as refusals."""

    def __init__(self, read: Callable[[int], bytes], allowance: Allowance | None = None) -> None:
        self._read, self._allowance, self._rest = read, allowance, b""

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _refusing_damage():
            data = self._rest or self._read(len(buffer))
        size = min(len(data), len(buffer))
        buffer[:size], self._rest = data[:size], data[size:]
        if self._allowance:
            self._allowance.spend(size)
        return size


def members(file: "io.BufferedReader[Any]", size: int) -> Iterator[Member]:
    """The parts of an open file, each as uncompressed bytes in which UTF-16 has become UTF-8."""
    if not file.peek(4).startswith(ZIP):
        yield Member("", partial(_from_start, file, size))
        return
    import zipfile

    with _refusing_damage():
        archive = zipfile.ZipFile(file)
    Allowance(size).spend(sum(entry.file_size for entry in archive.infolist()))
    if "xl/workbook.xml" in archive.namelist():
        for name in archive.namelist():
            if name.startswith("xl/worksheets/"):
                _check_extent(partial(archive.open, name))
        yield from _sheets(file)
        return
    shared = Allowance(size)
    for entry in archive.infolist():
        is_hidden = any(part.startswith((".", "__MACOSX")) for part in entry.filename.split("/"))
        if not entry.filename.endswith("/") and not is_hidden:
            yield Member(entry.filename, partial(_entry, partial(archive.open, entry), shared))


def _from_start(file: "io.BufferedReader[Any]", size: int) -> "io.BufferedReader[Any]":
    file.seek(0)
    return _unwrapped(file, Allowance(size))


def _entry(opener: Callable[[], IO[bytes]], allowance: Allowance) -> "io.BufferedReader[Any]":
    with _refusing_damage():
        return _unwrapped(io.BufferedReader(Unpacking(opener().read)), allowance)


def _unwrapped(stream: "io.BufferedReader[Any]", allowance: Allowance) -> "io.BufferedReader[Any]":
    head = stream.peek(4)
    if head.startswith(GZIP):
        import gzip

        stream = io.BufferedReader(Unpacking(gzip.GzipFile(fileobj=stream).read, allowance))
    elif head.startswith(ZSTD):
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd

        stream = io.BufferedReader(Unpacking(zstd.ZstdFile(stream).read, allowance))
    encoding = json.detect_encoding(stream.peek(4)[:4])
    if encoding.startswith("utf-8"):
        return stream
    return io.BufferedReader(
        Unpacking(codecs.EncodedFile(stream, "utf-8", encoding, "replace").read)
    )


def _check_extent(opener: Callable[[], IO[bytes]]) -> None:
    """A sheet is loaded as a full grid, however few of its cells hold anything."""
    columns, rows = {b""}, 0
    with _refusing_damage(), opener() as sheet:
        while block := sheet.read(MIB):
            if cells := CELL.findall(block):
                columns.update(column for column, _ in cells)
                rows = max(rows, int(cells[-1][1]))
    width = max(reduce(lambda at, letter: at * 26 + letter - 64, name, 0) for name in columns)
    if width * rows > MAX_SHEET_CELLS:
        raise Refusal(
            f"a sheet spans more than the limit of {MAX_SHEET_CELLS:,} cells. Delete any stray "
            "cell far from the table, or save it as CSV."
        )


def _sheets(file: IO[bytes]) -> Iterator[Member]:
    """Each sheet that holds anything, as CSV."""
    import fastexcel

    file.seek(0)
    with _refusing_damage():
        book = fastexcel.read_excel(file.read())
        sheets = {
            name: _as_csv(book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string"))
            for name in book.sheet_names
        }
    for name, text in sheets.items():
        if text:
            yield Member(name, partial(_buffered, text), is_sheet=True)


def _as_csv(sheet: "ExcelSheet") -> bytes:
    """A formula's error is written out, since a blank would count as nothing."""
    import polars as pl

    batch, errors = sheet.to_arrow_with_errors()
    columns, failed = pl.DataFrame(batch).get_columns(), defaultdict(list)
    for row, column in (error.offset_position for error in errors.errors) if errors else ():
        failed[column].append(row)
    for column, rows in failed.items():
        columns[column].scatter(rows, "#N/A")
    return pl.DataFrame(columns).write_csv(include_header=False).encode()


def _buffered(data: bytes) -> "io.BufferedReader[Any]":
    return io.BufferedReader(io.BytesIO(data))


@contextmanager
def _refusing_damage() -> Iterator[None]:
    """Each decoder has exceptions of its own, and they all mean the same to us."""
    try:
        yield
    except Refusal:
        raise
    except Exception as error:
        raise Refusal(
            "it cannot be unpacked: it is damaged, encrypted or still being written."
        ) from error
