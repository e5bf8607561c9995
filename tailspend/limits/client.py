"""A `claude -p` command line: what it asks for, and how to give that back from a stream.

Only the stream shows calls as they happen, so the wrapper always asks for it.
"""

import json
import os
import re
from collections.abc import Sequence
from datetime import UTC, datetime
from decimal import Decimal, InvalidOperation
from pathlib import Path, PurePath
from typing import Any

from tailspend.ingest.discover import personal_sources

Message = dict[str, Any]


class Client:
    """Any other command is run as it is, and its output is left alone."""

    def __init__(self, command: Sequence[str]) -> None:
        self.command = list(command)
        names = (PurePath(word).name.lower() for word in command)
        start = next((at for at, name in enumerate(names) if "claude" in name), len(command))
        self._end = self.command.index("--", start) if "--" in command[start:] else len(command)
        options = self.command[start + 1 : self._end]
        self._options = [one for word in options for one in _apart(word)]
        self.is_claude = self._has("-p", "--print")
        asked = self._value("--output-format") or "text"
        self._format = asked if self.is_claude and asked in ("text", "json") else None
        self._held: list[Message] = []

    def arguments(self, left_usd: float | None) -> list[str]:
        """Of an option that is given twice, the client takes the last."""
        added = ["--output-format", "stream-json", "--verbose"] if self._format else []
        if self.is_held_to(left_usd):
            added += ["--max-budget-usd", f"{left_usd:.9f}".rstrip("0").rstrip(".")]
        return [*self.command[: self._end], *added, *self.command[self._end :]]

    def is_held_to(self, left_usd: float | None) -> bool:
        """Whether what is left is less than the command's own budget."""
        if left_usd is None or not self.is_claude:
            return False
        try:
            return left_usd < Decimal(self._value("--max-budget-usd") or "inf")
        except InvalidOperation:
            return False  # the client will say what is wrong with it

    @property
    def model_id(self) -> str | None:
        named = self._value("--model") or os.environ.get("ANTHROPIC_MODEL")
        return named if self.is_claude else None

    def resumed_session(self) -> str | None:
        if not self.is_claude or self._has("--fork-session"):
            return None
        if named := self._value("-r", "--resume"):
            return named
        if not self._has("-c", "--continue"):
            return None
        folder = re.sub("[^a-zA-Z0-9]", "-", str(Path.cwd()))
        found = [path for one in personal_sources() for path in (one.path / folder).glob("*.jsonl")]
        return max(found, key=lambda path: path.stat().st_mtime).stem if found else None

    def output(self, line: bytes, messages: list[Message]) -> bytes:
        """What to print now of one line of the stream."""
        if not (self._format and messages):
            return line
        if self._format == "json" and self._has("--verbose"):
            self._held += messages
        elif messages[-1].get("type") == "result":
            self._held = messages[-1:]
        return b""

    def last_output(self) -> bytes:
        """What the client would have printed at its end."""
        if not self._held:
            return b""
        if self._format == "text":
            return _as_text(self._held[-1]).removesuffix("\n").encode(errors="replace") + b"\n"
        return as_line(self._held if self._has("--verbose") else self._held[-1])

    def _has(self, *names: str) -> bool:
        return any(name in self._options for name in names)

    def _value(self, *names: str) -> str | None:
        found = None
        for word, following in zip(self._options, [*self._options[1:], "-"], strict=False):
            name, equals, value = word.partition("=")
            if name in names and (equals or not following.startswith("-")):
                found = value if equals else following
        return found


def messages_in(line: bytes) -> list[Message]:
    """The client's messages in one line of output. Any other line has none."""
    try:
        value = json.loads(line.decode(errors="replace"))
    except (ValueError, RecursionError):
        return []
    values = value if isinstance(value, list) else [value]
    return [one for one in values if isinstance(one, dict) and "type" in one]


def as_line(value: object) -> bytes:
    """JSON as the client writes it, so that a tool's input has the same hash as in a transcript."""
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace") + b"\n"


def dated(message: Message) -> Message:
    """Older clients give a stream's messages no time."""
    return message | {"timestamp": message.get("timestamp") or datetime.now(UTC).isoformat()}


def transcript_of(session_id: str) -> Path | None:
    folders = (folder for one in personal_sources() for folder in one.path.glob("*/"))
    paths = (folder / f"{session_id}.jsonl" for folder in folders)
    return next((path.absolute() for path in paths if os.access(path, os.F_OK)), None)


def _apart(word: str) -> list[str]:
    """The client takes `-cp` for `-c -p`."""
    return [f"-{letter}" for letter in word[1:]] if re.fullmatch("-[cp]+r?", word) else [word]


def _as_text(result: Message) -> str:
    if isinstance(text := result.get("result"), str):
        return text
    return "Error: " + "; ".join(map(str, result.get("errors") or [result.get("subtype")]))
