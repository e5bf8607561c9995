"""The benchmark of the hook, on a 50 MiB transcript that grows by a call before each event."""

import json
import subprocess
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

from benchmarks.timing import TAILSPEND, Took, User, heading, row, typical
from benchmarks.workloads import Workloads

CALLS, TEXT = 3500, "x" * 15_000
SETTINGS = """
folders = ["nothing"]
limits = [
    {scope = "session", max_usd = 1e6, max_subagents = 50, max_repeats = 5, max_errors = 5},
    {scope = "project", name = "agent", per = "month", max_tokens = 1_000_000_000_000},
    {scope = "all", per = "run", max_calls = 1_000_000},
    {scope = "all", per = "total", max_usd = 1e6},
]
"""


def gate(made: Workloads, runs: int, real: Path | None) -> None:
    heading("The gate", "When", "Median", "Slowest")
    user = User(made.folder / "user").afresh()
    (user.home / "tailspend.toml").write_text(SETTINGS)
    transcript = user.folder / "session.jsonl"
    for _ in range(CALLS):
        _log_call(transcript)
    _show("First sight", [_hook(user, transcript)])
    _show("Seen before", [_hook(user, transcript) for _ in range(20)])
    load, during = [TAILSPEND, "ingest", made.transcripts() / "projects", made.table(0)], []
    quiet = subprocess.DEVNULL
    with subprocess.Popen(load, env=user.env, stdout=quiet, stderr=quiet) as loading:
        while loading.poll() is None:
            during.append(_hook(user, transcript))
    _show("During a large load", during)


def _hook(user: User, transcript: Path) -> Took:
    _log_call(transcript)
    event = {"session_id": "s", "transcript_path": str(transcript)}
    return user.run("gate", given=json.dumps(event | {"hook_event_name": "PostToolBatch"}).encode())


def _log_call(transcript: Path) -> None:
    usage = {"input_tokens": 5, "cache_read_input_tokens": 90_000, "output_tokens": 300}
    tool = {"type": "tool_use", "id": uuid4().hex, "name": "Read", "input": uuid4().hex}
    message = {"id": uuid4().hex, "model": "claude-sonnet-4-6", "usage": usage}
    line = {"sessionId": "s", "cwd": "/srv/agent", "timestamp": datetime.now(UTC).isoformat()}
    call = line | {"type": "assistant", "message": message | {"content": [tool]}}
    result = line | {"type": "user", "message": {"content": TEXT}}
    with transcript.open("a") as file:
        file.write(f"{json.dumps(call)}\n{json.dumps(result)}\n")


def _show(name: str, took: list[Took]) -> None:
    row(name, typical(took), Took(max(one.seconds for one in took)))
