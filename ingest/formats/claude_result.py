"""The output of `claude -p`: result objects, alone or at the end of a stream of messages.

`modelUsage` and the cost are running totals that may carry over a resume or a fork, while `usage`
is the main loop of this run alone. Both are kept; analytics works out what was new.
"""

from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from tailspend.ingest.formats.anthropic_message import (
    SYNTHETIC,
    Assembler,
    Message,
    Usage,
    new_call,
)
from tailspend.ingest.json_reader import OTHER_FORMAT, Count, JsonReader, Name, usd
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import MAIN_THREAD, Priority, Result, TimeSource, stable_id

Counts = tuple[int, ...]


class ModelUsage(Struct, rename="camel"):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    long_writes: Count = field(default=None, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: Count = None
    cost_usd: Decimal | None = field(default=None, name="costUSD")
    cost_basis: Name = None

    def counts(self) -> Counts:
        inputs = (self.input_tokens, self.cache_creation_input_tokens, self.cache_read_input_tokens)
        return tuple(count or 0 for count in (*inputs, self.output_tokens))


class Wrapper(Struct):
    """What `tailspend run` adds to a result."""

    job: Name = None
    ended_at: datetime | None = None
    project: Name = None


class Line(Struct, omit_defaults=True):
    type: Name = None
    subtype: Name = None
    role: Name = None
    uuid: Name = None
    session_id: Name = None
    timestamp: datetime | None = None
    cwd: Name = None
    # Of a stream's message:
    message: Message | str | None = None
    request_id: Name = None
    agent_id: Name = None
    parent_tool_use_id: Name = None
    # Of a result:
    result: "Line | str | None" = None
    total_cost_usd: Decimal | None = None
    cost_usd: Decimal | None = None
    total_cost: Decimal | None = None
    usage: Usage | None = None
    model_usage: dict[str, ModelUsage] | None = field(default=None, name="modelUsage")
    model_usage_since_last_result: dict[str, ModelUsage] | None = None
    is_error: bool | None = None
    terminal_reason: Name = None
    num_turns: Count = None
    duration_ms: Count = None
    tailspend: Wrapper | None = None

    def cost(self) -> Decimal | None:
        costs = (self.total_cost_usd, self.cost_usd, self.total_cost)
        return next((cost for cost in costs if cost is not None), None)


_decode = msgspec.json.Decoder(Line, strict=False).decode


class ClaudeResults(JsonReader):
    name = "Claude result"
    needles = (b'put_tokens"', b'cost_usd"', b'"init"', b'"result"')
    allows_text = True

    assembler: Assembler = field(default_factory=Assembler)
    # What the stream before the next result has said.
    session_id: str | None = None
    project: str | None = None
    last_ms: int | None = None

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        if isinstance(inner := record.get("result"), dict) and "total_cost_usd" in inner:
            return True
        if record.get("role") == "system":
            return "cost_usd" in record and "duration_ms" in record
        if record.get("type") == "result":
            return "session_id" in record or "total_cost_usd" in record
        is_message = record.get("type") in ("system", "assistant", "user")
        return (
            is_message and "session_id" in record and bool({"subtype", "message"} & record.keys())
        )

    def read(self, data: Data, sink: Sink) -> None:
        try:
            line = _decode(data)
        except msgspec.ValidationError:
            if self.recognises(msgspec.json.decode(data)):
                raise
            return  # another program's log line
        if line.type != "result" and isinstance(inner := line.result, Line):
            line = replace(inner, timestamp=inner.timestamp or line.timestamp)
        if line.session_id and line.session_id != self.session_id:
            self.session_id, self.project, self.last_ms = line.session_id, None, None
        if line.type == "result" or (line.role == "system" and line.cost_usd is not None):
            self._result(line, sink)
        elif line.subtype == "init":
            self.project = line.cwd
        elif line.type == "assistant" and isinstance(line.message, Message):
            self._message(line, line.message, sink)
        elif line.usage and line.usage.output_tokens and line.type != "system":
            raise BadRecord(OTHER_FORMAT)

    def finish(self, sink: Sink) -> None:
        self.assembler.finish(sink)

    def _message(self, line: Line, message: Message, sink: Sink) -> None:
        """A stream shows each call's input. Its output counts are placeholders."""
        if not (usage := message.usage) or message.model == SYNTHETIC or not line.session_id:
            return
        message_id = message.id or line.uuid or ""
        if line.timestamp:
            self.last_ms = sink.ms(line.timestamp)
        if not self.assembler.continues(message_id, line.session_id, usage):
            at_ms = self.last_ms or sink.fallback_time[0]
            call = new_call(message_id, message, usage, line.session_id, at_ms)
            call.request_key = stable_id(line.request_id) if line.request_id else None
            call.thread_id = line.agent_id or line.parent_tool_use_id or MAIN_THREAD
            call.priority, call.project = Priority.STREAM, self.project
            call.is_time_estimated = not line.timestamp
            self.assembler.start(call, message_id, sink)
        self.assembler.extend(message, usage, sink)

    def _result(self, line: Line, sink: Sink) -> None:
        if line.cost() is None and not line.usage and line.model_usage is None:
            raise BadRecord("the result has neither a cost nor any usage")
        run = self._run(line, sink)
        lines = _with_keys(run, _lines(run, line))
        if (recent := line.model_usage_since_last_result) is not None:
            delta = replace(run, is_delta=True)
            lines += [_line(delta, *entry) for entry in recent.items()] or [delta]
        position = sink.count()
        for result in lines:
            sink.add(result, position)
        self.last_ms = None

    def _run(self, line: Line, sink: Sink) -> Result:
        """What all the lines of one result share."""
        wrapper, usage = line.tailspend or Wrapper(), line.usage or Usage()
        if wrapper.ended_at:
            at_ms, time_source = sink.ms(wrapper.ended_at), TimeSource.WRAPPER
        elif self.last_ms:
            at_ms, time_source = self.last_ms, TimeSource.STREAM
        elif line.timestamp:
            at_ms, time_source = sink.ms(line.timestamp), TimeSource.FIELD
        else:
            at_ms, time_source = sink.fallback_time
        content = replace(line, result=None, message=None, tailspend=None)
        run_id = stable_id(line.uuid or msgspec.json.encode(content).decode())
        own_input, own_write, own_read = usage.inputs()
        is_unusual = line.terminal_reason not in (None, "completed")
        return Result(
            run_id=run_id,
            source="claude",
            session_id=line.session_id or f"run-{run_id:016x}",
            job=wrapper.job or sink.job,
            project=self.project or wrapper.project,
            at_ms=at_ms,
            time_source=time_source,
            own_input_tokens=own_input,
            own_cache_write_tokens=own_write,
            own_cache_read_tokens=own_read,
            own_output_tokens=usage.output_tokens or 0,
            is_error=bool(line.is_error) or (line.subtype or "").startswith("error"),
            outcome=line.terminal_reason
            if line.subtype == "success" and is_unusual
            else line.subtype,
            turns=line.num_turns,
            duration_ms=line.duration_ms,
        )


def _lines(run: Result, line: Line) -> list[Result]:
    """One line for each model, or a single one without a model for the older shapes."""
    usage, models = line.usage or Usage(), line.model_usage
    if not models:
        whole = ModelUsage(
            *usage.inputs(), usage.output_tokens, usage.long_writes(), usage.searches()
        )
        models = {"": whole}
    if len(models) == 1 and (only := next(iter(models.values()))).cost_usd is None:
        only.cost_usd = line.cost()
    lines = [_line(run, *entry) for entry in models.items()]
    for result in lines:
        if _counts(result) == _own(run):  # so `usage` describes this very line
            result.mode = usage.mode()
            if result.cache_write_1h_tokens is None:
                result.cache_write_1h_tokens = usage.long_writes()
    return lines


def _line(run: Result, model_id: str, usage: ModelUsage) -> Result:
    raw, writes, reads, output = usage.counts()
    return replace(
        run,
        model_id=model_id,
        input_tokens=raw,
        cache_write_tokens=writes,
        cache_write_1h_tokens=usage.long_writes and min(usage.long_writes, writes),
        cache_read_tokens=reads,
        output_tokens=output,
        web_searches=usage.web_search_requests or 0,
        stated_usd=None if usage.cost_basis == "unknown" else usd(usage.cost_usd),
    )


def _with_keys(run: Result, lines: list[Result]) -> list[Result]:
    """Mark each line with its counts, and with what an earlier run's would have been."""
    own = _own(run)
    starts_from_zero = any(_counts(line) == own for line in lines)
    for line in lines:
        before = tuple(total - part for total, part in zip(_counts(line), own, strict=True))
        line.total_key = stable_id(str(_counts(line)))
        if any(own) and min(before) >= 0 and not starts_from_zero:
            line.before_key = stable_id(str(before))
    return lines


def _counts(line: Result) -> Counts:
    return line.input_tokens, line.cache_write_tokens, line.cache_read_tokens, line.output_tokens


def _own(run: Result) -> Counts:
    inputs = (run.own_input_tokens, run.own_cache_write_tokens, run.own_cache_read_tokens)
    return (*inputs, run.own_output_tokens)
