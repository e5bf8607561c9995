"""Small records in the real formats. Sonnet 4.6 costs $3, $3.75, $0.30 and $15 a million."""

from datetime import UTC, datetime, timedelta
from uuid import NAMESPACE_OID, uuid5

SONNET = "claude-sonnet-4-6"
START = datetime(2026, 10, 5, 12, tzinfo=UTC)  # a Monday
PLAIN_HEADER = (
    "timestamp,session_id,model,input_tokens,cache_write_tokens,cache_read_tokens,output_tokens\n"
)


def at(seconds=0):
    return (START + timedelta(seconds=seconds)).isoformat().replace("+00:00", "Z")


def long_id(prefix, name):
    return f"{prefix}_01{uuid5(NAMESPACE_OID, str(name)).hex[:22]}"


def usage(input=0, write=0, read=0, output=0, **more):
    return {
        "input_tokens": input,
        "cache_creation_input_tokens": write,
        "cache_read_input_tokens": read,
        "output_tokens": output,
    } | more


def assistant(
    name, used, *, session="s1", seconds=0, model=SONNET, tool=None, message=None, **more
):
    """One transcript line of the call `name`. `tool` is a tool's name and input."""
    block = {"type": "text", "text": "SECRET ANSWER"}
    if tool:
        tool_id = long_id("toolu", (name, tool))
        block = {"type": "tool_use", "id": tool_id, "name": tool[0], "input": tool[1]}
    return {
        "parentUuid": None,
        "isSidechain": "agentId" in more,
        "cwd": "/srv/agent",
        "sessionId": session,
        "type": "assistant",
        "message": {
            "id": long_id("msg", name),
            "model": model,
            "content": [block],
            "stop_reason": "tool_use" if tool else "end_turn",
            "usage": used,
        }
        | (message or {}),
        "requestId": long_id("req", name),
        "uuid": str(uuid5(NAMESPACE_OID, f"{name}{session}{used}{tool}")),
        "timestamp": at(seconds),
    } | more


def model_usage(used, cost, **more):
    return {
        "inputTokens": used["input_tokens"],
        "cacheCreationInputTokens": used["cache_creation_input_tokens"],
        "cacheReadInputTokens": used["cache_read_input_tokens"],
        "outputTokens": used["output_tokens"],
        "costUSD": cost,
    } | more


def result(name, cost, own, total=None, *, session="s1", model=SONNET, **more):
    """The result of the run `name`, which used `own` itself and reports the running `total`."""
    return {
        "session_id": session,
        "total_cost_usd": cost,
        "usage": own,
        "modelUsage": {model: model_usage(total or own, cost)},
        "is_error": False,
        "num_turns": 3,
        "subtype": "success",
        "result": "SECRET ANSWER",
        "type": "result",
        "duration_ms": 5000,
        "uuid": str(uuid5(NAMESPACE_OID, str(name))),
    } | more


def plain_row(seconds, session="s1", counts=(10, 0, 0, 5), model=SONNET):
    return ",".join(map(str, (at(seconds), session, model, *counts))) + "\n"
