"""OpenTelemetry as OTLP JSON: Claude Code's `api_request` events, and `gen_ai.*` spans.

Claude Code's metrics and spans restate its events, so they are passed over.
"""

from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import Any

import msgspec
from msgspec import Struct, field

from tailspend.ingest.json_reader import (
    Count,
    JsonReader,
    Name,
    believable,
    mode_of,
    take_each,
    uncached,
    usd,
)
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import (
    GLOBAL_ID_LENGTH,
    MAIN_THREAD,
    NO_SESSION,
    ApiError,
    Call,
    Priority,
    stable_id,
)

Attributes = dict[str, Any]

MAIN_QUERIES = ("repl_main_thread", "sdk", "main")
OPERATION = "gen_ai.operation.name"
REMEMBERED_PARENTS = 1000
# An agent's or a workflow's span may repeat its children's totals.
MODEL_OPERATIONS = (None, "chat", "text_completion", "generate_content", "embeddings")
# Each field of `ModelSpan` under its present name, then under older and neighbouring ones.
SPAN_NAMES = {
    "prompt": "gen_ai.usage.input_tokens gen_ai.usage.prompt_tokens",
    "output": "gen_ai.usage.output_tokens gen_ai.usage.completion_tokens",
    "reads": "gen_ai.usage.cache_read.input_tokens gen_ai.usage.cache_read_input_tokens "
    "gen_ai.usage.input_tokens.cached gen_ai.usage.details.cache_read_tokens",
    "writes": "gen_ai.usage.cache_write.input_tokens gen_ai.usage.cache_creation.input_tokens "
    "gen_ai.usage.cache_creation_input_tokens gen_ai.usage.details.cache_write_tokens",
    "model": "gen_ai.response.model gen_ai.request.model",
    "response_id": "gen_ai.response.id",
    "conversation_id": "gen_ai.conversation.id session.id",
    "tier": "openai.response.service_tier gen_ai.openai.response.service_tier",
    "project": "service.name",
    "user": "user.email user.name user.id enduser.id",
    "machine": "host.name",
}
RESOURCE_NAMES = {"service.name", "host.name", "session.id", "user.email", "user.name", "user.id"}


class Value(Struct, rename="camel", gc=False):
    string_value: Any = None
    int_value: Any = None
    double_value: Any = None


class Attribute(Struct, gc=False):
    key: str = ""
    value: Value | None = None


class Signal(Struct, rename="camel", gc=False):
    """A log record or a span. A resource has the same `attributes`."""

    attributes: list[Attribute] = []
    name: str = ""
    event_name: str = ""
    trace_id: Name = None
    span_id: Name = None
    parent_span_id: Name = None
    time_unix_nano: int | None = None
    observed_time_unix_nano: int | None = None
    end_time_unix_nano: int | None = None

    def values(self) -> Attributes:
        return {
            attribute.key: given
            for attribute in self.attributes
            if (value := attribute.value)
            for given in (value.string_value, value.int_value, value.double_value)
            if given not in (None, "")
        }

    def at_ms(self) -> int:
        nanos = self.time_unix_nano or self.observed_time_unix_nano or self.end_time_unix_nano
        if not nanos:
            raise BadRecord("it has no timestamp")
        return believable(nanos // 10**6)


class Scope(Struct, rename="camel"):
    log_records: list[Signal] = []
    spans: list[Signal] = []


class Resource(Struct, rename="camel"):
    resource: Signal | None = None
    scope_logs: list[Scope] = []
    scope_spans: list[Scope] = []


class Export(Struct, rename="camel"):
    resource_logs: list[Resource] = []
    resource_spans: list[Resource] = []


class ClaudeEvent(Struct):
    """Its input count leaves the cache out."""

    session_id: Name = field(default=None, name="session.id")
    timestamp: datetime | None = field(default=None, name="event.timestamp")
    sequence: Count = field(default=None, name="event.sequence")
    user: Name = field(default=None, name="user.email")
    machine: Name = field(default=None, name="host.name")
    request_id: Name = None
    agent_id: Name = None
    query_source: Name = None
    model: Name = None
    speed: Name = None
    input_tokens: Count = None
    cache_creation_tokens: Count = None
    cache_creation_1h_tokens: Count = None
    cache_read_tokens: Count = None
    output_tokens: Count = None
    cost_usd: Decimal | None = None

    def thread(self) -> str | None:
        """Side calls, such as titles, and older versions' subagents name no thread."""
        is_main = (self.query_source or "").partition(":")[0] in MAIN_QUERIES
        return self.agent_id or (MAIN_THREAD if is_main else None)


class ModelSpan(Struct):
    prompt: Count = None
    output: Count = None
    reads: Count = None
    writes: Count = None
    model: Name = None
    response_id: Name = None
    conversation_id: Name = None
    tier: Name = None
    project: Name = None
    user: Name = None
    machine: Name = None


_decode = msgspec.json.Decoder(Export, strict=False).decode


class Telemetry(JsonReader):
    name = "OpenTelemetry"
    needles = (b'api_request"', b'api_error"', b'"gen_ai.usage.')

    parents: dict[str, bool] = {}  # the ids of spans with a recent child that has usage

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        return bool({"resourceLogs", "resourceSpans", "resourceMetrics"} & record.keys())

    def read(self, data: Data, sink: Sink) -> None:
        take_each(signals(_decode(data)), lambda found: _take(*found, self.parents, sink))


def signals(export: Export) -> Iterator[tuple[Signal, Attributes]]:
    """Each log record and span, with its own attributes over those of its resource.

    Spans come as they ended, so children come before their parents.
    """
    found = []
    for group in (*export.resource_logs, *export.resource_spans):
        shared = group.resource.values() if group.resource else {}
        shared = {name: shared[name] for name in RESOURCE_NAMES & shared.keys()}
        for scope in (*group.scope_logs, *group.scope_spans):
            found += [(signal, shared) for signal in (*scope.log_records, *scope.spans)]
    for signal, shared in sorted(found, key=lambda one: one[0].end_time_unix_nano or 0):
        yield signal, shared | signal.values()


def _take(signal: Signal, values: Attributes, parents: dict[str, bool], sink: Sink) -> None:
    event = str(values.get("event.name", signal.event_name)).removeprefix("claude_code.")
    if event in ("api_request", "api_error"):
        _claude_event(signal, values, event == "api_error", sink)
    elif (
        signal.end_time_unix_nano
        and not signal.name.startswith("claude_code.")
        and values.get(OPERATION) in MODEL_OPERATIONS
    ):
        _model_span(signal, values, parents, sink)


def _claude_event(signal: Signal, values: Attributes, is_error: bool, sink: Sink) -> None:
    event = msgspec.convert(values, ClaudeEvent, strict=False)
    at_ms = sink.ms(event.timestamp) if event.timestamp else signal.at_ms()
    session_id, writes = event.session_id or NO_SESSION, event.cache_creation_tokens or 0
    thread_id = event.thread() if event.session_id else None
    key = f"{session_id}|{at_ms}|{event.sequence}|{event.model}|{event.output_tokens}"
    if is_error:
        error_id = stable_id(key)
        sink.add(
            ApiError(error_id=error_id, session_id=session_id, thread_id=thread_id, at_ms=at_ms)
        )
    elif event.input_tokens is not None or event.output_tokens is not None:
        long_writes = event.cache_creation_1h_tokens
        call = Call(
            call_id=stable_id(event.request_id or key),
            source="otel",
            priority=Priority.TELEMETRY if event.session_id else Priority.NO_SESSION,
            session_id=session_id,
            thread_id=thread_id,
            at_ms=at_ms,
            model_id=event.model or "",
            mode=mode_of(event.speed),
            input_tokens=event.input_tokens or 0,
            cache_write_tokens=writes,
            cache_write_1h_tokens=long_writes and min(long_writes, writes),
            cache_read_tokens=event.cache_read_tokens or 0,
            output_tokens=event.output_tokens or 0,
            stated_usd=usd(event.cost_usd) or None,  # nothing is free: the client had no price
            user_name=event.user,
            machine=event.machine,
        )
        sink.add(call)


def _model_span(signal: Signal, values: Attributes, parents: dict[str, bool], sink: Sink) -> None:
    fields = {
        name: values[spelling]
        for name, spellings in SPAN_NAMES.items()
        for spelling in reversed(spellings.split())
        if spelling in values
    }
    if "prompt" not in fields and "output" not in fields:
        return
    parents[_hex(signal.parent_span_id)] = True
    if len(parents) > REMEMBERED_PARENTS:
        del parents[next(iter(parents))]
    if signal.span_id and _hex(signal.span_id) in parents and OPERATION not in values:
        return  # an older agent's span, which repeats its children's totals
    for name in fields.keys() & {"user", "conversation_id"}:
        fields[name] = str(fields[name])  # applications set these, often as numbers
    span = msgspec.convert(fields, ModelSpan, strict=False)
    prompt, reads, writes = span.prompt or 0, span.reads or 0, span.writes or 0
    trace_id, at_ms = _hex(signal.trace_id), signal.at_ms()
    is_global = len(response_id := span.response_id or "") >= GLOBAL_ID_LENGTH
    call = Call(
        call_id=stable_id(response_id if is_global else f"{_hex(signal.span_id)}|{at_ms}"),
        source="otel",
        priority=Priority.TELEMETRY if span.conversation_id else Priority.NO_SESSION,
        session_id=span.conversation_id or trace_id or NO_SESSION,
        thread_id=MAIN_THREAD if span.conversation_id else None,
        at_ms=at_ms,
        model_id=span.model or "",
        mode=mode_of(span.tier),
        input_tokens=uncached(prompt, reads + writes),
        cache_write_tokens=writes,
        cache_read_tokens=reads,
        output_tokens=span.output or 0,
        project=span.project,
        user_name=span.user,
        machine=span.machine,
    )
    sink.add(call)


def _hex(given: str | None) -> str:
    """OTLP writes ids in hex, but protobuf's own JSON writes them in base64."""
    if given and given.endswith("="):
        with suppress(ValueError):
            return b64decode(given).hex()
    return (given or "").lower()
