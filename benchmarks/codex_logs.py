"""Writes synthetic Codex rollouts of realistic bulk, and prints their true token total.

Most of the bytes are tool output, reasoning and instructions. Counters are repeated, some sessions
are forks that replay their parent, and half are in the newer form with `token_usage_record` lines.
"""

import argparse
import json
from base64 import b64encode
from datetime import UTC, datetime, timedelta
from pathlib import Path
from random import Random
from typing import Any
from uuid import UUID

Object = dict[str, Any]

START = datetime(2026, 10, 1, tzinfo=UTC)
MODELS = ("gpt-5.4", "gpt-5.5", "gpt-5.2-codex")
COUNTS = ("input_tokens", "cached_input_tokens", "output_tokens", "total_tokens")
CODE = 'def handle(request):\n    return {"status": "ok", "path": request.path}  # route\n' * 800
LIMITS = {"primary": {"used_percent": 7.0, "window_minutes": 300}, "plan_type": "pro"}
COMPACT_AT_TOKENS = 230_000


class Rollout:
    def __init__(self, random: Random, parent: "Rollout | None") -> None:
        self.random, self.id = random, str(UUID(int=random.getrandbits(128)))
        self.started = parent.now if parent else START + timedelta(days=random.uniform(0, 28))
        self.now, self.tokens = self.started, 0
        self.items: list[tuple[str, str, Object]] = []
        self.model, self.has_records = random.choice(MODELS), random.random() < 0.5
        self.total, self.context = dict.fromkeys(COUNTS, 0), random.randint(9000, 16_000)
        self.info: Object | None = None
        meta = {"id": self.id, "cwd": "/srv/agent", "base_instructions": {"text": CODE[:20_000]}}
        self.add("session_meta", meta | ({"forked_from_id": parent.id} if parent else {}))
        if parent:
            self.total, self.context, self.info = parent.total, parent.context, parent.info
            for _, kind, payload in parent.items:
                if kind != "token_usage_record":
                    self.add(kind, payload)

    def add(self, kind: str, payload: Object) -> None:
        self.items.append((f"{self.now:%Y-%m-%dT%H:%M:%S.%f}"[:-3] + "Z", kind, payload))

    def turn(self, calls: int) -> None:
        self.now += timedelta(seconds=self.random.randint(20, 900))
        self.add("turn_context", {"cwd": "/srv/agent", "model": self.model, "effort": "medium"})
        self.add("event_msg", {"type": "user_message", "message": self._text(200)})
        for number in range(1, calls + 1):
            self._call(uses_tool=number < calls)

    def text(self) -> str:
        lines = ({"timestamp": at, "type": kind, "payload": one} for at, kind, one in self.items)
        return "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)

    def _call(self, uses_tool: bool) -> None:
        self.now += timedelta(seconds=self.random.randint(2, 30))
        if not self.has_records:
            self._counters()  # older versions repeat them with each update of the rate limits
        thought = b64encode(self.random.randbytes(self.random.randint(600, 2400))).decode()
        self.add("response_item", {"type": "reasoning", "encrypted_content": thought})
        output, call = self._text(2500), {"call_id": f"call_{self.random.getrandbits(96):x}"}
        if uses_tool:
            arguments = {"name": "exec_command", "arguments": json.dumps({"cmd": self._text(120)})}
            self.add("response_item", {"type": "function_call"} | arguments | call)
        else:
            self.add("event_msg", {"type": "agent_message", "message": output})
        self._usage(new_tokens=len(output) // 4)
        if uses_tool:
            self.add("response_item", {"type": "function_call_output", "output": output} | call)
        self._counters()

    def _usage(self, new_tokens: int) -> None:
        cached, output = self.context // 128 * 128, self.random.randint(30, 900)
        self.context += new_tokens + output
        if self.context > COMPACT_AT_TOKENS:
            self.add("compacted", {"message": self._text(6000)})
            cached, self.context = 0, 20_000
        last = dict(zip(COUNTS, (self.context, cached, output, self.context + output), strict=True))
        self.total = {name: self.total[name] + last[name] for name in COUNTS}
        self.info = {"total_token_usage": self.total, "last_token_usage": last}
        self.tokens += last["total_tokens"]
        if self.has_records:
            ids = {"thread_id": self.id, "response_id": f"resp_{self.random.getrandbits(192):x}"}
            self.add("token_usage_record", ids | {"usage": last, "thread_token_usage": self.total})

    def _counters(self) -> None:
        self.add("event_msg", {"type": "token_count", "info": self.info, "rate_limits": LIMITS})

    def _text(self, median: int) -> str:
        start = self.random.randrange(1000)
        return CODE[start : start + int(median * self.random.lognormvariate(0, 1.2))]


def write_rollouts(folder: Path, mib: float, seed: int) -> int:
    """Fill `folder` as Codex fills its home. Returns the total of all four buckets."""
    random, size, tokens, previous = Random(seed), 0, 0, None
    while size < mib * 2**20:
        rollout = Rollout(random, previous if random.random() < 0.05 else None)
        for _ in range(min(int(random.paretovariate(0.9)), 80)):
            rollout.turn(calls=random.randint(1, 20))
        name = f"{rollout.started:%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S}-{rollout.id}.jsonl"
        (path := folder / "sessions" / name).parent.mkdir(parents=True, exist_ok=True)
        size += path.write_bytes(rollout.text().encode())
        tokens, previous = tokens + rollout.tokens, rollout
    return tokens


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mib", type=float, default=600)
    parser.add_argument("--seed", type=int, default=1)
    print(write_rollouts(**vars(parser.parse_args())))
