"""Codex's rollouts: `~/.codex/sessions/**/rollout-*.jsonl`.

A call shows as a `token_count` event with the thread's running counters, which is often repeated
and which forks replay under new times. Newer versions also write a `token_usage_record` with the
response's id. Only that shows a remote compaction, and subagents do not replay it.
"""

from datetime import datetime
from operator import sub
from typing import Any

import msgspec
from msgspec import Raw, Struct
from xxhash import xxh32_hexdigest

from tailspend.ingest.json_reader import Count, JsonReader, Name, mode_of, uncached
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import Sink
from tailspend.ledger.records import MAIN_THREAD, NO_SESSION, Call, Priority, call_id, stable_id

Buckets = tuple[int, int, int, int]  # raw input, cache writes, cache reads, output
NOTHING: Buckets = (0, 0, 0, 0)
RECORD = "token_usage_record"
TOOL_CALLS = frozenset(("function_call", "custom_tool_call", "local_shell_call"))
# A replayed call belongs to the thread with the fewest ancestors.
BY_LINEAGE = {0: Priority.NO_SESSION, 1: Priority.DIRECT, 2: Priority.SIDECHAIN, 3: Priority.ECHO}


class Usage(Struct, frozen=True, gc=False):
    """The input includes both cache parts, and the output includes reasoning."""

    input_tokens: Count = None
    cache_write_input_tokens: Count = None
    cached_input_tokens: Count = None
    output_tokens: Count = None

    def buckets(self) -> Buckets:
        writes, reads = self.cache_write_input_tokens or 0, self.cached_input_tokens or 0
        raw = uncached(self.input_tokens or 0, writes + reads)
        return raw, writes, reads, self.output_tokens or 0


NO_USAGE = Usage()


class Counters(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class Settings(Struct, gc=False):
    model: Name = None
    service_tier: Name = None


class Payload(Struct, gc=False):
    """The fields that we use, of every kind of line."""

    type: Name = None
    id: Name = None
    session_id: Name = None
    forked_from_id: Name = None
    parent_thread_id: Name = None
    source: Any = None
    cwd: Name = None
    model: Name = None
    thread_settings: Settings | None = None
    info: Counters | None = None
    response_id: Name = None
    usage: Usage | None = None
    name: Name = None
    arguments: Raw = Raw()
    input: Raw = Raw()
    action: Raw = Raw()

    def spawned_by(self) -> str | None:
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        return self.parent_thread_id


class Line(Struct, gc=False):
    timestamp: datetime | None = None
    type: Name = None
    payload: Payload | None = None


_decode = msgspec.json.Decoder(Line, strict=False).decode


class CodexRollout(JsonReader):
    name = "Codex rollout"
    needles = (
        b"token_usage",
        b'_call"',
        b'"turn_context"',
        b'"thread_settings"',
        b'"session_meta"',
        b'"compacted"',
    )

    session_id: str = NO_SESSION
    thread_id: str | None = None
    project: str | None = None
    lineage: list[str] = []  # this thread's id, then its ancestors' as far as the file names them
    model: str = ""
    mode: str = ""
    total: Usage = NO_USAGE
    # What belongs to the next call.
    is_compacted: bool = False
    tools: list[str] = []
    tool_inputs: list[str] = []
    # A call that has shown as only one of its two lines, and that line's type.
    held: Call | None = None
    held_type: str | None = None

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        kinds = ("session_meta", "turn_context", "event_msg", "response_item", RECORD)
        is_early = {"id", "timestamp", "instructions"} <= record.keys() and "object" not in record
        return is_early or (record.get("type") in kinds and "payload" in record)

    def read(self, data: Data, sink: Sink) -> None:
        line = _decode(data)
        if (payload := line.payload) is None:
            return
        if payload.info:
            self._counters(line, payload.info, sink)
        elif payload.type in TOOL_CALLS:
            self.tools.append((payload.name or "shell").replace(" ", "_"))
            given = payload.arguments or payload.input or payload.action
            self.tool_inputs.append(xxh32_hexdigest(given))
        elif line.type == RECORD and payload.usage and payload.response_id:
            used = payload.usage.buckets()
            self._show(line, call_id(payload.response_id, self.session_id, used[:3]), used, sink)
        elif line.type == "turn_context":
            self.model = payload.model or self.model
        elif settings := payload.thread_settings:
            self.model, self.mode = settings.model or self.model, mode_of(settings.service_tier)
        elif line.type == "compacted":
            self.is_compacted = True
        elif line.type == "session_meta" and payload.id:
            self._meta(payload.id, payload, sink)

    def finish(self, sink: Sink) -> None:
        if self.held:
            sink.add(self.held, self.held.position)
        elif not self.lineage and not sink.file.records:
            sink.warn("it holds no token counts. Early versions of Codex kept none.")

    def _meta(self, own_id: str, meta: Payload, sink: Sink) -> None:
        """The first names this thread. Those of its ancestors follow, with their history."""
        spawner = meta.spawned_by()
        if own_id not in self.lineage:
            if self.held:
                sink.add(self.held, self.held.position)
            self.session_id, self.project, self.lineage = own_id, meta.cwd, [own_id]
            self.thread_id = own_id if spawner else MAIN_THREAD
            self.model, self.mode, self.total, self.held = "", "", NO_USAGE, None
        if spawner and self.session_id == own_id:
            self.session_id = root if (root := meta.session_id) and root != own_id else spawner
        if (parent := meta.forked_from_id or spawner) and own_id == self.lineage[-1]:
            self.lineage.append(parent)

    def _counters(self, line: Line, counters: Counters, sink: Sink) -> None:
        """A total that has not moved is no call."""
        total, last = counters.total_token_usage or NO_USAGE, counters.last_token_usage or NO_USAGE
        if total == self.total != NO_USAGE:
            return
        used = _growth(self.total, total) if last == NO_USAGE else last.buckets()
        if used != NOTHING:
            # Unrelated sessions, such as two runs of one job, can have the very same counters.
            root = self.lineage[-1] if self.lineage else ""
            reached = total.input_tokens or line.timestamp
            key = stable_id(f"{root} {reached} {total.output_tokens} {used[0]} {used[3]}")
            self._show(line, key, used, sink)
        self.total = total

    def _show(self, line: Line, key: int, used: Buckets, sink: Sink) -> None:
        """Take one of a call's two lines. With both, its counters become its second id."""
        held = self.held
        if held and self.held_type != line.type and used == _buckets(held):
            if line.type == RECORD:
                held.call_id, key = key, held.call_id
            held.request_key, self.held = key, None
        else:
            self.held, self.held_type = self._call(line, key, used, sink), line.type
            self.is_compacted, self.tools, self.tool_inputs = False, [], []
        sink.count()
        if held:
            sink.add(held, held.position)

    def _call(self, line: Line, key: int, used: Buckets, sink: Sink) -> Call:
        return Call(
            position=sink.file.records + 1,
            call_id=key,
            source="codex",
            priority=BY_LINEAGE.get(len(self.lineage), Priority.STREAM),
            session_id=self.session_id,
            thread_id=self.thread_id,
            project=self.project,
            at_ms=sink.ms(line.timestamp),
            model_id=(line.payload and line.payload.model) or self.model,
            mode=self.mode,
            input_tokens=used[0],
            cache_write_tokens=used[1],
            cache_read_tokens=used[2],
            output_tokens=used[3],
            is_reset=self.is_compacted,
            tools=" ".join(self.tools),
            tool_inputs=" ".join(self.tool_inputs) or None,
        )


def _buckets(call: Call) -> Buckets:
    return call.input_tokens, call.cache_write_tokens, call.cache_read_tokens, call.output_tokens


def _growth(before: Usage, now: Usage) -> Buckets:
    """A total that fell has started again."""
    raw, writes, reads, output = map(sub, now.buckets(), before.buckets())
    return (raw, writes, reads, output) if min(raw, writes, reads, output) >= 0 else now.buckets()
