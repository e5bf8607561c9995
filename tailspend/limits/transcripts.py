"""Counting Claude Code's calls as they happen, with the readers that loads use."""

from io import BufferedIOBase
from pathlib import Path

import msgspec
from xxhash import xxh3_128, xxh3_128_hexdigest

from tailspend.ingest.discover import Found
from tailspend.ingest.formats.claude_transcript import ClaudeTranscript
from tailspend.ingest.json_file import JsonFile
from tailspend.ingest.json_scan import scan
from tailspend.ingest.options import ReadOptions, Refusal
from tailspend.ingest.sink import Sink
from tailspend.ledger.errors import TailspendError
from tailspend.ledger.files import FileState, new_file
from tailspend.ledger.records import Call, Record
from tailspend.limits.store import writing
from tailspend.limits.tally import Tally

TAIL_BYTES = 4096  # a file that still has these where we stopped reading has only grown


def count_transcripts(tally: Tally, session_id: str, transcript: Path) -> set[str]:
    """Count what is new in a transcript and in its subagents'. Returns the threads that called."""
    sql = "select path, stamp from files where session_id = ?"
    stamps = dict(tally.store.execute(sql, [session_id]))
    records: list[Record] = []
    rows = []
    for path in (transcript, *(transcript.with_suffix("") / "subagents").rglob("*.jsonl")):
        try:
            status, name = path.stat(), path.as_uri()
            if stamps.get(name) != (stamp := f"{status.st_size} {status.st_mtime_ns}"):
                file = _read_on(path, _progress(tally, name), records)
                rows.append((name, session_id, stamp, msgspec.json.encode(file)))
        except FileNotFoundError:
            continue  # a new session has none yet
        except Refusal as error:
            raise TailspendError(f"{path}: {error}") from error
    if rows:
        tally.prices.look_up(records)
        with writing(tally.store):
            tally.add(records)
            tally.store.executemany("replace into files values (?, ?, ?, ?)", rows)
    return {one.thread_id for one in records if isinstance(one, Call) and one.thread_id is not None}


def start_of(path: Path, format_name: str) -> FileState:
    file = new_file(str(path), "", 1)
    file.format = format_name
    return file


def read_records(stream: BufferedIOBase, file: FileState) -> list[Record]:
    """The records in the next part of a file. `file` moves past them."""
    records: list[Record] = []
    sink = Sink(Found(file.path, file.path, 0, 0), file, ReadOptions(), records.append)
    consumer = JsonFile(sink, xxh3_128())
    scan(stream, consumer, sink)
    consumer.finish()
    return records


def _progress(tally: Tally, name: str) -> FileState | None:
    row = tally.store.execute("select progress from files where path = ?", [name]).fetchone()
    return msgspec.json.decode(row[0], type=FileState) if row else None


def _read_on(path: Path, file: FileState | None, records: list[Record]) -> FileState:
    version = ReadOptions().version()
    with path.open("rb") as stream:
        if not file or (file.reader_version, file.content_hash) != (version, _tail(stream, file)):
            file = start_of(path, ClaudeTranscript.name)
        stream.seek(file.position)
        records += read_records(stream, file)
        file.path, file.reader_version, file.content_hash = "", version, _tail(stream, file)
    return file


def _tail(stream: BufferedIOBase, file: FileState) -> str:
    start = stream.seek(max(file.position - TAIL_BYTES, 0))
    return xxh3_128_hexdigest(stream.read(file.position - start))
