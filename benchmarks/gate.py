"""Time the hook as a whole process, on a synthetic transcript that it has seen before.

python -m benchmarks.gate [--mib 50] [--calls 3500] [--load FOLDER]

With --load, it is also timed while `tailspend ingest FOLDER` runs, and again afterwards.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import time
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from uuid import uuid4

PROGRAM = [sys.executable, "-P", "-m", "tailspend"]
SETTINGS = """
folders = ["nothing"]
limits = [
    {scope = "session", max_usd = 1e6, max_subagents = 50, max_repeats = 5, max_errors = 5},
    {scope = "project", name = "agent", per = "month", max_tokens = 1_000_000_000_000},
    {scope = "all", per = "run", max_calls = 1_000_000},
    {scope = "all", per = "total", max_usd = 1e6},
]
"""


class Session:
    def __init__(self, folder: Path, bytes_per_call: int) -> None:
        self.path, self.text = folder / "session.jsonl", "x" * bytes_per_call
        self.env = os.environ | {"TAILSPEND_HOME": str(folder)}

    def call(self) -> None:
        usage = {"input_tokens": 5, "cache_read_input_tokens": 90_000, "output_tokens": 300}
        tool = {"type": "tool_use", "id": uuid4().hex, "name": "Read", "input": uuid4().hex}
        message = {"id": uuid4().hex, "model": "claude-sonnet-4-6", "usage": usage}
        line = {"sessionId": "s", "cwd": "/srv/agent", "timestamp": datetime.now(UTC).isoformat()}
        call = line | {"type": "assistant", "message": message | {"content": [tool]}}
        result = line | {"type": "user", "message": {"content": self.text}}
        with self.path.open("a") as file:
            file.write(f"{json.dumps(call)}\n{json.dumps(result)}\n")

    def hook(self) -> tuple[float, float]:
        """One more call, then the hook's wall and CPU time in milliseconds."""
        self.call()
        event = {"session_id": "s", "transcript_path": str(self.path)}
        given = json.dumps(event | {"hook_event_name": "PostToolBatch"}).encode()
        wall, cpu = time.perf_counter(), _cpu_seconds()
        said = subprocess.check_output([*PROGRAM, "gate"], input=given, env=self.env)
        assert not said, said
        return 1000 * (time.perf_counter() - wall), 1000 * (_cpu_seconds() - cpu)


def measure(mib: float, calls: int, load: Path | None) -> dict[str, list[tuple[float, float]]]:
    with TemporaryDirectory() as folder:
        Path(folder, "tailspend.toml").write_text(SETTINGS)
        session = Session(Path(folder), int(mib * 2**20 / calls))
        for _ in range(calls):
            session.call()
        times = {"First sight": [session.hook()]}
        times["Seen before"] = [session.hook() for _ in range(20)]
        if load:
            command, during = [*PROGRAM, "ingest", load], []
            with subprocess.Popen(command, env=session.env, stdout=subprocess.DEVNULL) as loading:
                while loading.poll() is None:
                    during.append(session.hook())
            times["During a load"] = during
            times["After it"] = [session.hook() for _ in range(20)]
    return times


def _cpu_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mib", type=float, default=50)
    parser.add_argument("--calls", type=int, default=3500)
    parser.add_argument("--load", type=Path)
    for name, times in measure(**vars(parser.parse_args())).items():
        wall, cpu = zip(*times, strict=True)
        print(
            f"{name:14} median {median(wall):5.0f} ms, worst {max(wall):5.0f} ms, "
            f"CPU {median(cpu):5.0f} ms ({len(times)} runs)"
        )


if __name__ == "__main__":
    main()
