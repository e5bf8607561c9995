"""Anthropic's and OpenAI's raw responses: whole, as a stream's events, or as a batch's results.

A log may wrap a response and put a time, a session, a project and a user beside it.
`usage.input_tokens` leaves the cache out for Anthropic and includes it for OpenAI.
"""

import re
from typing import Any

import msgspec
from msgspec import Struct, convert

from tailspend.ingest.formats.anthropic_message import Message, Usage, hidden_calls, new_call
from tailspend.ingest.json_reader import (
    CHAT_ROLES,
    OTHER_FORMAT,
    PROSE,
    Count,
    JsonReader,
    Moment,
    Name,
    mode_of,
    ms_of,
    uncached,
)
from tailspend.ingest.json_scan import Data
from tailspend.ingest.sink import BadRecord, Sink
from tailspend.ledger.records import MAIN_THREAD, NO_SESSION, Call, Priority, call_id

Object = dict[str, Any]

WRAPPERS = ("response", "result", "message", "body", "data", "event")
ANY_USAGE = re.compile(rb'"usage\\?":\s*\{')
TIME_NAMES = ("Timestamp", "@timestamp", "time", "ts", "asctime")  # as logging libraries call it
LIKE_TIME = re.compile(r"20\d\d-\d\d-\d\d[T ]\d\d:\d\d:\d\d|\d{10}(?:\d{3})?(?:\.|$)")
STREAM_EVENTS = ("message_start", "message_delta")
OPENAI_OBJECTS = ("chat.completion", "chat.completion.chunk", "response", "text_completion")
REMEMBERED_RESPONSES = 1000  # that a later one may continue


class Notes(Struct):
    """What the log says beside the response."""

    timestamp: Moment = None
    session_id: Name | int = None
    conversation_id: Name | int = None
    project: Name = None
    user: str | None = None
    custom_id: Name = None  # marks the result of a batch


class Counted(Struct):
    """Anthropic's message without its content."""

    usage: Object
    id: Name = None
    model: Name = None

    def continued(self, delta: "Counted") -> "Counted":
        """A delta's counts are running totals, which replace those of the start."""
        given = {name: count for name, count in delta.usage.items() if count is not None}
        return Counted(self.usage | given, self.id, self.model)


class Cached(Struct):
    cached_tokens: Count = None
    cache_write_tokens: Count = None


class OpenAiUsage(Struct):
    input_tokens: Count = None
    input_tokens_details: Cached | None = None
    output_tokens: Count = None
    prompt_tokens: Count = None
    prompt_tokens_details: Cached | None = None
    completion_tokens: Count = None


class Conversation(Struct):
    id: Name = None


class OpenAiResponse(Struct):
    object: str
    usage: OpenAiUsage
    id: Name = None
    model: Name = None
    service_tier: Name = None
    created: Moment = None
    created_at: Moment = None
    conversation: Conversation | None = None
    previous_response_id: Name = None


class Responses(JsonReader):
    name = "API responses"
    needles = (b"_tokens",)
    allows_text = True

    started: tuple[Counted, Notes] | None = None  # how Anthropic's latest stream began
    chains: dict[str, str] = {}  # the first response of each recent one's conversation

    @staticmethod
    def recognises(record: dict[str, Any]) -> bool:
        # A gateway's own record, which may quote the response, knows the call better.
        return _unwrapped(record) is not None and "spend" not in record

    def read(self, data: Data, sink: Sink) -> None:
        record = msgspec.json.decode(data)
        if (response := _unwrapped(record)) is None:
            if "usage" in record:
                raise BadRecord(OTHER_FORMAT)
            if ANY_USAGE.search(data):
                raise BadRecord('its usage is in no known place. Log it as JSON under "response"')
            return
        notes = convert(
            record | {"user": _user(record), "timestamp": _time(record)}, Notes, strict=False
        )
        if response.get("type") == "message_start":
            started = convert(response.get("message"), Counted)
            _anthropic(started, notes, sink, is_partial=True)
            self.started = (started, notes)
        elif response.get("type") == "message_delta":
            if not self.started:
                raise BadRecord('no "message_start" comes before it')
            started, notes = self.started
            _anthropic(started.continued(convert(response, Counted)), notes, sink)
        elif response.get("type") == "message":
            _anthropic(convert(response, Counted), notes, sink)
        elif response.get("usage"):
            self._openai(convert(response, OpenAiResponse, strict=False), notes, sink)

    def _openai(self, response: OpenAiResponse, notes: Notes, sink: Sink) -> None:
        usage, moment = response.usage, response.created_at or response.created or notes.timestamp
        at_ms = ms_of(moment, sink) if moment else sink.fallback_time[0]
        cached = usage.input_tokens_details or usage.prompt_tokens_details or Cached()
        writes, reads = cached.cache_write_tokens or 0, cached.cached_tokens or 0
        raw = uncached(usage.input_tokens or usage.prompt_tokens or 0, writes + reads)
        session_id = _session(notes) or self._conversation(response)
        call = Call(
            call_id=call_id(response.id or "", f"{session_id}|{at_ms}", (raw, writes, reads)),
            source="response",
            session_id=session_id or NO_SESSION,
            at_ms=at_ms,
            is_time_estimated=not moment,
            model_id=response.model or "",
            mode=mode_of("batch" if notes.custom_id else response.service_tier),
            input_tokens=raw,
            cache_write_tokens=writes,
            cache_read_tokens=reads,
            output_tokens=usage.output_tokens or usage.completion_tokens or 0,
        )
        _place(call, session_id, notes)
        sink.add(call)

    def _conversation(self, response: OpenAiResponse) -> str | None:
        if response.object != "response" or not response.id:
            return None
        if response.conversation:
            return response.conversation.id
        if not (previous := response.previous_response_id):
            return response.id
        first = self.chains[response.id] = self.chains.get(previous, previous)
        if len(self.chains) > REMEMBERED_RESPONSES:
            del self.chains[next(iter(self.chains))]
        return first


def _unwrapped(record: Object, depth: int = 2) -> Object | None:
    """The response that a record is or holds."""
    is_message = record.get("type") == "message" and "usage" in record
    if is_message or record.get("type") in STREAM_EVENTS or record.get("object") in OPENAI_OBJECTS:
        return record
    inner = (record[name] for name in WRAPPERS if depth and isinstance(record.get(name), dict))
    return next(filter(None, (_unwrapped(one, depth - 1) for one in inner)), None)


def _anthropic(counted: Counted, notes: Notes, sink: Sink, is_partial: bool = False) -> None:
    message = convert(counted, Message, from_attributes=True, strict=False)
    usage, session_id = message.usage or Usage(), _session(notes)
    at_ms = ms_of(notes.timestamp, sink) if notes.timestamp else sink.fallback_time[0]
    own_id = message.id or str(sink.file.records)
    call = new_call(own_id, message, usage, session_id or NO_SESSION, at_ms)
    call.is_partial, call.is_time_estimated, call.tools = is_partial, not notes.timestamp, None
    _place(call, session_id, notes)
    position = sink.count()
    for one in (*hidden_calls(call, usage), call):
        sink.add(one, position)


def _time(record: Object) -> object:
    """Another name counts only where it holds a time: it might be a duration."""
    given = record.get("timestamp")
    others = (record.get(name) for name in TIME_NAMES)
    found = given or next((one for one in others if LIKE_TIME.match(str(one))), None)
    return found.replace(",", ".") if isinstance(found, str) else found


def _user(record: Object) -> str | None:
    user = record.get("user")
    is_name = user and isinstance(user, str | int) and not re.search(PROSE, str(user))
    return str(user) if is_name and CHAT_ROLES.isdisjoint(record) else None


def _session(notes: Notes) -> str | None:
    return str(notes.session_id or notes.conversation_id or "") or None


def _place(call: Call, session_id: str | None, notes: Notes) -> None:
    call.source, call.project = "response", notes.project
    call.user_name = notes.user
    call.priority = Priority.TELEMETRY if session_id else Priority.NO_SESSION
    call.thread_id = MAIN_THREAD if session_id else None
