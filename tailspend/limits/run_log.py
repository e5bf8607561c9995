"""Writing a wrapped run to the inbox as it goes: its counts and times, and none of its text."""

import re
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from uuid import uuid4

from tailspend.home import Home
from tailspend.ingest.formats.anthropic_message import SYNTHETIC
from tailspend.ledger.records import stable_id, to_ms
from tailspend.limits.client import Message, as_line, dated

KEPT = {
    *("type", "subtype", "uuid", "session_id", "timestamp", "cwd"),
    *("request_id", "agent_id", "parent_tool_use_id"),
    *("total_cost_usd", "usage", "modelUsage", "model_usage_since_last_result"),
    *("is_error", "terminal_reason", "num_turns", "duration_ms"),
}
COUNTS = {
    "input_tokens": "inputTokens",
    "cache_creation_input_tokens": "cacheCreationInputTokens",
    "cache_read_input_tokens": "cacheReadInputTokens",
    "output_tokens": "outputTokens",
}


def file_name(job: str) -> str:
    """Safe in any file system, and different for each job."""
    return f"{re.sub(r'[^A-Za-z0-9]+', '-', job)[:40]}-{stable_id(job):x}".lstrip("-")


class RunLog:
    """A job has one file a month. Its lock keeps other writers out."""

    def __init__(self, home: Home, job: str, started: datetime) -> None:
        self.path = home.own_log(home.inbox / "runs", f"{file_name(job)}-{started:%Y-%m}")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.job, self.project, self.started = job, str(Path.cwd()), started
        self.last_result: Message | None = None
        self.is_stopped = False
        self._session_id: str | None = None
        self._unpaid: dict[str, Message] = {}  # the calls that no result has covered yet

    def add(self, message: Message) -> None:
        kept = {name: value for name, value in message.items() if name in KEPT}
        self._session_id = message["session_id"] or self._session_id
        if message["type"] == "result":
            self._result(kept)
        elif message.get("subtype") == "init":
            self._write(kept)
        elif message["type"] == "assistant" and isinstance(call := message.get("message"), dict):
            self._unpaid[str(call.get("id"))] = kept["message"] = _without_text(call)
            self._write(dated(kept))

    def close(self, status: int) -> None:
        """A run that was killed has no result, so give it one from the calls that it showed."""
        if self.last_result or not (status or self._unpaid or self.is_stopped):
            return
        models: dict[str, Counter[str]] = defaultdict(Counter)
        for call in self._unpaid.values():
            if (usage := call["usage"]) and call["model"] != SYNTHETIC:
                models[call["model"]].update({to: usage.get(of) or 0 for of, to in COUNTS.items()})
        result = {
            "type": "result",
            "subtype": "error_no_result",
            "uuid": str(uuid4()),
            "session_id": self._session_id,
            "modelUsage": models,
            "model_usage_since_last_result": models,
            "duration_ms": max(to_ms(datetime.now(UTC)) - to_ms(self.started), 0),
        }
        self._result(result if models else result | {"total_cost_usd": 0})

    def _result(self, result: Message) -> None:
        if self.is_stopped:
            result["subtype"] = "error_limit_reached"
        ended_at = datetime.now(UTC).isoformat()
        wrapper = {"job": self.job, "ended_at": ended_at, "project": self.project}
        self._write(result | {"tailspend": wrapper})
        self.last_result = result
        self._unpaid.clear()

    def _write(self, record: Message) -> None:
        with self.path.open("ab") as file:
            file.write(as_line(record))


def _without_text(call: Message) -> Message:
    """A tool's input is kept as a hash, which is enough to tell a loop."""
    blocks: list[Any] = content if isinstance(content := call.get("content"), list) else []
    tools = [
        {name: block.get(name) for name in ("type", "id", "name")}
        | {"input": stable_id(repr(block.get("input"))) % 2**32}
        for block in blocks
        if isinstance(block, dict) and block.get("type") == "tool_use"
    ]
    kept = {name: call.get(name) for name in ("id", "model", "stop_reason", "usage")}
    return kept | {"content": tools}
