"""Anthropic's message object, as transcripts, streams and raw responses all hold it."""

from collections.abc import Iterator
from functools import lru_cache

from msgspec import Raw, Struct
from msgspec.structs import replace
from xxhash import xxh32_hexdigest

from tailspend.ingest.json_reader import Count, Name, mode_of
from tailspend.ingest.sink import Sink
from tailspend.ledger.records import Call, call_id, stable_id

SYNTHETIC = "<synthetic>"  # the model of a message that the client made up, such as an error

_mode_of = lru_cache(mode_of)


class CacheWrites(Struct, gc=False):
    ephemeral_5m_input_tokens: Count = None
    ephemeral_1h_input_tokens: Count = None


class ServerTools(Struct, gc=False):
    web_search_requests: Count = None


class Usage(Struct, gc=False):
    """The three input counts never overlap. An iteration has the same shape, with a `type`."""

    input_tokens: Count = None
    cache_creation_input_tokens: Count = None
    cache_read_input_tokens: Count = None
    output_tokens: Count = None
    cache_creation: CacheWrites | None = None
    server_tool_use: ServerTools | None = None
    service_tier: Name = None
    speed: Name = None
    inference_geo: Name = None
    iterations: "list[Usage] | None" = None
    type: Name = None
    model: Name = None

    def inputs(self) -> tuple[int, int, int]:
        """Raw input, cache writes and cache reads."""
        writes = self.cache_creation_input_tokens or 0
        if split := self.cache_creation:
            parts = (split.ephemeral_5m_input_tokens or 0) + (split.ephemeral_1h_input_tokens or 0)
            writes = parts if parts > writes else writes
        return self.input_tokens or 0, writes, self.cache_read_input_tokens or 0

    def long_writes(self) -> int | None:
        return (self.cache_creation.ephemeral_1h_input_tokens or 0) if self.cache_creation else None

    def searches(self) -> int:
        return (self.server_tool_use.web_search_requests or 0) if self.server_tool_use else 0

    def mode(self) -> str:
        return _mode_of(self.service_tier, self.speed, self.inference_geo)


class Block(Struct, gc=False):
    type: Name = None
    id: Name = None
    name: Name = None
    input: Raw = Raw()


class Message(Struct, gc=False):
    id: Name = None
    model: Name = None
    stop_reason: Name = None
    usage: Usage | None = None
    content: list[Block] | str | None = None


class Assembler(Struct, omit_defaults=True):
    """Joins the lines of one response into one call.

    Each content block gets a line that repeats the usage; only the last has the final output.
    """

    call: Call | None = None
    message_id: str = ""
    tool_ids: list[str | None] = []

    def continues(self, message_id: str, session_id: str, usage: Usage) -> bool:
        call = self.call
        return (
            call is not None
            and message_id == self.message_id
            and session_id == call.session_id
            and usage.inputs()
            == (call.input_tokens, call.cache_write_tokens, call.cache_read_tokens)
        )

    def start(self, call: Call, message_id: str, sink: Sink) -> None:
        self.finish(sink)
        call.position = sink.file.records + 1
        self.call, self.message_id, self.tool_ids = call, message_id, []

    def extend(self, message: Message, usage: Usage, sink: Sink) -> None:
        """Take one more line of the open call."""
        call, position = self.call, sink.count()
        assert call is not None
        if usage.output_tokens and usage.output_tokens > call.output_tokens:
            call.output_tokens = usage.output_tokens
        if usage.server_tool_use and usage.server_tool_use.web_search_requests:
            call.web_searches = max(call.web_searches, usage.searches())
        if message.stop_reason:
            call.is_partial = False
        if type(message.content) is list:
            for block in message.content:
                if block.type == "tool_use" and block.id not in self.tool_ids:
                    self.tool_ids.append(block.id)
                    name = block.name.replace(" ", "_") if block.name else "unnamed"
                    digest = xxh32_hexdigest(block.input)
                    call.tool_inputs = f"{call.tool_inputs} {digest}" if call.tools else digest
                    call.tools = f"{call.tools} {name}" if call.tools else name
        if usage.iterations:
            for hidden in hidden_calls(call, usage):
                sink.add(hidden, position)

    def finish(self, sink: Sink) -> None:
        """Pass on the call as it stands. If more lines follow, the ledger keeps the fuller one."""
        if self.call:
            sink.add(self.call, self.call.position)


def new_call(message_id: str, message: Message, usage: Usage, session_id: str, at_ms: int) -> Call:
    inputs = usage.inputs()
    return Call(
        call_id=call_id(message_id, session_id, inputs),
        source="claude",
        session_id=session_id,
        at_ms=at_ms,
        model_id=message.model or "",
        mode=usage.mode(),
        input_tokens=inputs[0],
        cache_write_tokens=inputs[1],
        cache_write_1h_tokens=usage.long_writes(),
        cache_read_tokens=inputs[2],
        output_tokens=usage.output_tokens or 0,
        web_searches=usage.searches(),
        is_partial=not message.stop_reason,
        tools="",
    )


def hidden_calls(call: Call, usage: Usage) -> Iterator[Call]:
    """The billed passes that the top-level counts leave out. Also sets the call's true context."""
    passes = usage.iterations or []
    fell_back = any(one.type == "fallback_message" for one in passes)
    own_type = "fallback_message" if fell_back else "message"
    if len(own := [one for one in passes if one.type == own_type]) > 1:
        call.context_tokens = sum(own[-1].inputs())
    for number, one in enumerate(passes):
        # An attempt that was declined before any output is listed but not billed.
        was_cut_short = fell_back and one.type == "message" and one.output_tokens
        if one.type in ("compaction", "advisor_message") or was_cut_short:
            inputs = one.inputs()
            yield replace(
                call,
                call_id=stable_id(f"{call.call_id}/{number}"),
                request_key=None,
                thread_id=None,
                model_id=one.model or call.model_id,
                mode=mode_of(usage.service_tier, usage.inference_geo) if one.model else call.mode,
                input_tokens=inputs[0],
                cache_write_tokens=inputs[1],
                cache_write_1h_tokens=one.long_writes(),
                cache_read_tokens=inputs[2],
                output_tokens=one.output_tokens or 0,
                context_tokens=None,
                web_searches=0,
                is_partial=False,
                tools=None,
                tool_inputs=None,
            )
