"""Claude Code's transcripts: `~/.claude/projects/**/*.jsonl`.

Subagents' lines carry their parent's session id. A tool result repeats a subagent's last usage,
and `cost-state` lines hold running totals; neither is a call.
"""

from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from tailspend.ingest.formats.anthropic_message import (
    SYNTHETIC,
    Assembler,
    Message,
    Usage,
    new_call,
)
from tailspend.ingest.json_reader import JsonReader, Name
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import MAIN_THREAD, ApiError, Call, Priority, stable_id


class Fork(Struct, rename="camel", gc=False):
    session_id: Name = None


class Progress(Struct, rename="camel", gc=False):
    message: "Line | str | None" = None
    agent_id: Name = None


class Line(Struct, rename="camel", gc=False):
    type: Name = None
    subtype: Name = None
    uuid: Name = None
    timestamp: datetime | None = None
    session_id: Name = None
    request_session_id: Name = None
    forked_from: Fork | None = None
    is_sidechain: bool | None = None
    agent_id: Name = None
    request_id: Name = None
    cwd: Name = None
    is_api_error_message: bool | None = None
    message: Message | None = None
    data: Progress | None = None

    def thread(self) -> str | None:
        return self.agent_id or (None if self.is_sidechain else MAIN_THREAD)

    def owner(self) -> str:
        """The session that made the request: a fork's copies name their parent."""
        forked_from = self.forked_from.session_id if self.forked_from else None
        if owner := self.request_session_id or forked_from or self.session_id:
            return owner
        raise BadRecord("it has no sessionId")


class Kind(Struct):
    type: Any = None


_decode = msgspec.json.Decoder(Line, strict=False).decode


class ClaudeTranscript(JsonReader):
    name = "Claude Code transcript"
    needles = (b'put_tokens"', b'"subtype"')

    assembler: Assembler = field(default_factory=Assembler)
    compacted: set[str | None] = set()  # threads whose next call starts afresh

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        if record.get("type") in ("summary", "file-history-snapshot"):
            return "leafUuid" in record or "messageId" in record
        return "sessionId" in record and "type" in record and "model" not in record

    def read(self, data: Data, sink: Sink) -> None:
        try:
            line = _decode(data)
        except msgspec.ValidationError:
            if msgspec.json.decode(data, type=Kind).type == "assistant":
                raise
            return  # an odd field in a line that holds no call
        if line.type == "assistant":
            self._response(line, sink)
        elif line.type == "progress":
            _echo(line, sink)
        elif line.subtype == "compact_boundary":
            self.compacted.add(line.thread())
        elif line.subtype == "api_error":
            _error(line, sink)

    def finish(self, sink: Sink) -> None:
        self.assembler.finish(sink)

    def _response(self, line: Line, sink: Sink) -> None:
        message = line.message
        if line.is_api_error_message:
            _error(line, sink)
        elif message and (usage := message.usage) and message.model != SYNTHETIC:
            message_id = message.id or line.uuid or ""
            if not self.assembler.continues(message_id, line.owner(), usage):
                call = _call(line, message, usage, sink)
                if call.thread_id in self.compacted:
                    call.is_reset = True
                    self.compacted.remove(call.thread_id)
                self.assembler.start(call, message_id, sink)
            self.assembler.extend(message, usage, sink)


class ClaudeSidecar(JsonReader):
    """The notes that Claude Code keeps beside subagents' transcripts. They hold no spend."""

    name = "Claude Code notes"
    needles = (b"\0",)

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        is_journal = {"type", "agentId"} <= record.keys()
        is_index = {"version", "entries"} <= record.keys()
        return ("agentType" in record or is_journal or is_index) and "timestamp" not in record

    def read(self, data: Data, sink: Sink) -> None:
        """Only a line that a crash filled with zeros comes here."""


def _call(line: Line, message: Message, usage: Usage, sink: Sink) -> Call:
    owner, at_ms = line.owner(), sink.ms(line.timestamp)
    call = new_call(message.id or line.uuid or str(at_ms), message, usage, owner, at_ms)
    call.thread_id, call.project = line.thread(), line.cwd
    if line.request_id:
        call.request_key = stable_id(line.request_id)
    if line.session_id != owner:
        call.copied_into = line.session_id
    if line.is_sidechain:
        call.priority = Priority.SIDECHAIN
    return call


def _echo(line: Line, sink: Sink) -> None:
    """A progress line repeats a subagent's message, whose own file may be missing."""
    if not (line.data and isinstance(inner := line.data.message, Line)):
        return
    if (message := inner.message) and (usage := message.usage) and message.model != SYNTHETIC:
        line.timestamp = inner.timestamp or line.timestamp
        line.uuid, line.request_id = inner.uuid or line.uuid, inner.request_id
        line.agent_id, line.is_sidechain = line.data.agent_id or inner.agent_id, True
        call = _call(line, message, usage, sink)
        call.priority = Priority.ECHO
        assembler = Assembler()
        assembler.start(call, "", sink)
        assembler.extend(message, usage, sink)
        assembler.finish(sink)


def _error(line: Line, sink: Sink) -> None:
    at_ms = sink.ms(line.timestamp)
    error = ApiError(
        # A fork's copy gets a new uuid but keeps its time.
        error_id=stable_id(f"{line.owner()}|{line.agent_id}|{at_ms}"),
        session_id=line.owner(),
        thread_id=line.thread(),
        at_ms=at_ms,
    )
    sink.add(error, position=sink.file.records + 1)
