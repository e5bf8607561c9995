"""Finding the JSON records in a stream: one a line, indented, in arrays, or among log lines."""

import json
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from io import BufferedIOBase
from typing import Any, Protocol

import msgspec
import stringzilla

from tailspend.ingest.options import MAX_RECORD_BYTES, MIB, Refusal
from tailspend.ingest.sink import BadRecord, Sink

Data = bytes | memoryview

BLOCK_BYTES = MIB // 2  # small enough to stay in the processor's cache over several searches
VALUE_START = re.compile(r'\{\s*(?:"|\}|$)|\[\s*(?:\{|\]|$)|^\{')
TOO_DEEP = "it is nested beyond the limit of about 1,000 levels"

_decode = json.JSONDecoder(strict=False, parse_constant=str).raw_decode
_spare = threading.local()


class Consumer(Protocol):
    # Only a record that holds one of these is worth decoding. Empty means that all are.
    @property
    def needles(self) -> tuple[bytes, ...]: ...

    def record(self, data: Data, line: Callable[[], int]) -> None:
        """Take one object's JSON. May raise `msgspec.DecodeError` or `BadRecord`."""

    def text(self, line: int) -> None:
        """Take note of a line that is not JSON."""

    def block_done(self, data: memoryview) -> None:
        """These bytes have been dealt with, and will not be offered again."""


def scan(stream: BufferedIOBase, consumer: Consumer, sink: Sink) -> None:
    """Feed every whole record to the consumer, and move the file's position past them."""
    buffer = _spare.buffer = getattr(_spare, "buffer", None) or bytearray(BLOCK_BYTES)
    kept, file = 0, sink.file
    while True:
        view = memoryview(buffer)
        filled = kept + stream.readinto(view[kept:])
        is_last = filled < len(buffer)
        end = filled if is_last else buffer.rfind(b"\n") + 1
        used = _Block(buffer, end, consumer, sink).scan()
        file.position += used
        consumer.block_done(view[:used])
        kept = filled - used
        if is_last:
            file.unfinished_line = file.lines + 1 if buffer[used:filled].strip() else None
            return
        if kept >= MAX_RECORD_BYTES:
            raise Refusal(
                f"the record at line {file.lines + 1} is longer than the limit of "
                f"{MAX_RECORD_BYTES // MIB} MiB."
            )
        if 2 * kept > len(buffer):
            buffer = bytearray(min(4 * len(buffer), MAX_RECORD_BYTES))
        memoryview(buffer)[:kept] = view[used:filled]


def is_wanted(record: Data, needles: tuple[bytes, ...]) -> bool:
    return not needles or any(map(stringzilla.Str(record).contains, needles))


class _Block:
    """Some lines of a stream."""

    def __init__(self, buffer: bytearray, end: int, consumer: Consumer, sink: Sink) -> None:
        self.buffer, self.view = buffer, memoryview(buffer)[:end]
        self.consumer, self.sink, self.wasted = consumer, sink, 0
        self.line_now, self.counted_to, self.start = sink.file.lines + 1, 0, 0

    def scan(self) -> int:
        """Returns how many bytes held whole records."""
        view = self.view
        newlines = stringzilla.count(view, b"\n") if view else 0
        is_one_object_a_line = (
            self.buffer.startswith(b'{"')
            and self.buffer.endswith(b"}\n", 0, len(view))
            and stringzilla.count(view, b'}\n{"') == newlines - 1
        )
        if is_one_object_a_line:
            self._scan_lines()
            self.sink.file.lines += newlines
            return len(view)
        text = str(view, errors="surrogateescape")
        used = self._scan_text(text)
        self.sink.file.lines += text.count("\n", 0, used)
        return len(view) - len(text[used:].encode(errors="surrogateescape"))

    def _scan_lines(self) -> None:
        view, record, line = self.view, self.consumer.record, self._line
        for start, end in self._wanted_lines():
            self.start = start
            try:
                record(view[start:end], line)
            except (ValueError, msgspec.DecodeError, RecursionError):
                # The standard library is slower, but takes broken surrogates and tells us more.
                self._line()
                self._scan_text(str(view[start : end + 1], errors="surrogateescape"))
                self.counted_to = end + 1

    def _wanted_lines(self) -> Iterator[tuple[int, int]]:
        """The start and end of each line that holds a needle, in order."""
        text, at, ends = stringzilla.Str(self.view), 0, {}
        find, find_last = text.find, text.rfind
        while at < len(text) and not self.consumer.needles:
            end = find(b"\n", at)
            yield at, end
            at = end + 1
        for needle in self.consumer.needles:
            end = at
            while (hit := find(needle, end)) >= 0:
                ends[find_last(b"\n", 0, hit) + 1] = end = find(b"\n", hit)
        yield from sorted(ends.items())

    def _line(self) -> int:
        """The current line's number, counted only when someone asks."""
        self.line_now += self.buffer.count(b"\n", self.counted_to, self.start)
        self.counted_to = self.start
        return self.line_now

    def _scan_text(self, text: str) -> int:
        """Returns how many characters held whole records."""
        at = 0
        while at < len(text):
            line_end = text.find("\n", at) + 1 or len(text)
            done = self._scan_line(text, at, line_end)
            if done is None:
                return at
            self.line_now += text.count("\n", at, done)
            at = done
        return at

    def _scan_line(self, text: str, start: int, end: int) -> int | None:
        """Take the values that begin on one line. Returns where to go on, or None to wait."""
        line = text[start:end].lstrip("\ufeff\0")
        is_whole, content, at = line.endswith("\n"), line.removesuffix("\n"), 0
        values: list[Any] = []
        try:
            while opening := VALUE_START.search(content, at):
                at = opening.start()
                value, at = _decode(content, at)
                values.append(value)
        except RecursionError:
            self.sink.reject(self.line_now, TOO_DEEP)
        except ValueError as error:
            if not is_whole:
                return None
            if line.rstrip().endswith(("{", "[", ",")):
                return self._scan_spread(text, end - len(line) + at, end, values)
            self.sink.reject(self.line_now, "it is not valid JSON")
            values += _appended(content, at, getattr(error, "pos", 0))
        else:
            if not values and not is_whole:
                return None
            if not values and line.strip():
                self.consumer.text(self.line_now)
        self._take(values)
        return end

    def _scan_spread(self, text: str, start: int, line_end: int, before: list[Any]) -> int | None:
        """Take a value that goes on over several lines."""
        window = line_end
        while True:
            # An error costs time in proportion to the text, so show the decoder little at first.
            window = text.find("\n", start + 8 * (window - start)) + 1 or len(text)
            try:
                value, length = _decode(text[start:window])
            except json.JSONDecodeError as error:
                is_cut = error.msg.startswith("Unterminated") or "\n" not in error.doc[error.pos :]
                if is_cut and window < len(text):
                    continue
                if is_cut and _next_value(text, start, line_end) is None:
                    return None
                reason, length = "it is not valid JSON", error.pos
            except (ValueError, RecursionError):
                reason, length = TOO_DEEP, window - start
            else:
                self._take([*before, value])
                return start + length
            # Values that never close would be read again from each of their lines.
            self.wasted += length
            if self.wasted > 16 * len(text) + MIB:
                raise Refusal(f"the record at line {self.line_now} cannot be read: {reason}.")
            self._take(before)
            self.sink.reject(self.line_now, reason)
            is_indented = text.startswith((" ", "\t"), line_end)
            skip_to = text.rfind("\n") + 1 if is_indented else line_end
            return _next_value(text, start, line_end) or skip_to

    def _take(self, values: list[Any]) -> None:
        for value in values:
            for item in value if isinstance(value, list) else [value]:
                if isinstance(item, dict):
                    self._take_object(item)

    def _take_object(self, item: dict[str, Any]) -> None:
        try:
            data = json.dumps(item, ensure_ascii=False, separators=(",", ":")).encode(
                errors="replace"
            )
            if is_wanted(data, self.consumer.needles):
                self.consumer.record(data, lambda: self.line_now)
        except (msgspec.DecodeError, BadRecord) as error:
            self.sink.reject(self.line_now, str(error))
        except RecursionError:
            self.sink.reject(self.line_now, TOO_DEEP)


def _appended(line: str, start: int, broken_at: int) -> list[Any]:
    """The record that ends a line, if it was appended to one that a killed writer cut short.

    It begins about where the decoder failed, or else in the same way as the broken one.
    """
    for at in (line.find('{"', broken_at - 2), line.rfind(line[start : start + 12])):
        with suppress(ValueError, RecursionError):
            if at > start and not line[(found := _decode(line, at))[1] :].strip():
                return [found[0]]
    return []


def _next_value(text: str, start: int, line_end: int) -> int | None:
    """Where a new value begins, if one does, before the one spread from `start` has ended."""
    indent = (head := text[line_end : line_end + 16]).removesuffix(head.lstrip(" \t"))
    if not indent:
        return line_end if text[start] == "{" and text.startswith("{", line_end) else None
    opening = re.compile(rf"^[\[{{]|[\[{{](?=\r?\n{indent}\S)", re.MULTILINE)
    return found.start() if (found := opening.search(text, line_end)) else None
