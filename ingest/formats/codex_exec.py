"""The output of `codex exec --json`. It names no model, time or cost.

A turn's usage is the thread's running total, also across resumes; analytics takes the differences.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct

from tailspend.ingest.formats.codex_rollout import NOTHING, Buckets, Usage
from tailspend.ingest.json_reader import OTHER_FORMAT, JsonReader, Name
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import EARLIEST_MS, LATEST_MS, Result, TimeSource, stable_id

UUID_7 = re.compile(r"([\da-f]{8})-([\da-f]{4})-7")  # it starts with the time when it was made
MAX_RUNNING = 1000
OVERLAP = (
    "some runs wrote to it at once, so their tokens may stand under each other's sessions. "
    "Give each run a file of its own."
)


class Event(Struct):
    type: Name = None
    thread_id: Name = None
    usage: Usage | None = None


_decode = msgspec.json.Decoder(Event, strict=False).decode


class CodexExec(JsonReader):
    name = "Codex exec"
    needles = (b'"thread.started"', b'"turn.completed"', b'"turn.failed"', b'"output_tokens"')
    allows_text = True

    thread_id: str | None = None
    newest_thread_ms: int = 0
    # Threads whose turn has not ended, with their times if known. A killed run stays among them.
    running: list[tuple[str, int | None]] = []

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return record.get("type") in ("thread.started", "turn.completed")

    def read(self, data: Data, sink: Sink) -> None:
        event = _decode(data)
        if event.type == "thread.started":
            self._start(event.thread_id)
        elif event.type == "turn.completed":
            if not event.usage:
                raise BadRecord("the turn has no usage")
            self._turn(event.usage.buckets(), False, sink)
        elif event.type == "turn.failed":
            self._turn(NOTHING, True, sink)
        elif event.usage:
            raise BadRecord(OTHER_FORMAT)

    def _start(self, thread_id: str | None) -> None:
        """A thread's id dates its run only if it is new, which an older one before it shows."""
        made = UUID_7.match(thread_id or "")
        made_ms = int(made[1] + made[2], 16) if made else 0
        is_new = EARLIEST_MS <= self.newest_thread_ms < made_ms < LATEST_MS
        if thread_id:
            self.running = [*self.running[-MAX_RUNNING:], (thread_id, made_ms if is_new else None)]
        self.thread_id, self.newest_thread_ms = thread_id, max(self.newest_thread_ms, made_ms)

    def _turn(self, total: Buckets, is_error: bool, sink: Sink) -> None:
        if not self.thread_id:
            raise BadRecord('no "thread.started" line comes before it')
        # A turn does not name its thread, so it goes to the latest that is still running.
        thread_id, started_ms = self.running.pop() if self.running else (self.thread_id, None)
        if thread_id != self.thread_id:
            sink.warn(OVERLAP)
        at_ms, time_source = (started_ms, TimeSource.FIELD) if started_ms else sink.fallback_time
        result = Result(
            run_id=stable_id(f"{thread_id}{total}"),
            source="codex",
            session_id=thread_id,
            job=sink.job,
            at_ms=at_ms,
            time_source=time_source,
            provider="openai",
            input_tokens=total[0],
            cache_write_tokens=total[1],
            cache_read_tokens=total[2],
            output_tokens=total[3],
            is_error=is_error,
            outcome="failed" if is_error else "success",
        )
        sink.add(result)
