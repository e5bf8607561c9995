"""Benchmarks of loading: `tailspend sessions --json` beside the peer, on inputs of many shapes."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from benchmarks.timing import Took, User, heading, row, typical
from benchmarks.workloads import Workloads

COLUMNS = ("Input", "ccusage", "Empty ledger", "Repeat", "Lines appended")
REPORT = ("sessions", "--json")


def peer(made: Workloads, runs: int, real: Path | None) -> None:
    heading("Beside the peer", *COLUMNS)
    _compare("Transcripts, 1,200 MiB", made, made.transcripts(), runs)
    _compare("Dense transcripts, 200 MiB", made, made.transcripts(200, 0.05), runs)
    _compare("Transcripts, 1 MiB", made, made.transcripts(1), runs)
    if real:
        size = sum(path.stat().st_size for path in real.rglob("*.jsonl"))
        times = max(300 * 2**20 // size, 1)
        _compare(f"Given transcripts, {times} times", made, made.copies(real, times), runs)
    _compare("Codex rollouts, 1,200 MiB", made, made.rollouts(), runs, "codex")


def scale(made: Workloads, runs: int, real: Path | None) -> None:
    heading("At scale", *COLUMNS)
    _compare("Transcripts, 12,000 MiB", made, made.copies(made.transcripts(), 10), 1)
    _compare("One transcript of 3 GB", made, made.one_file(3 * 10**9), 1)


def other(made: Workloads, runs: int, real: Path | None) -> None:
    heading("Other inputs", "Input", "ingest", "ingest again")
    inputs = {"CSV, 1M rows": made.table(0), "100,000 result files": made.results(100_000)}
    for name, folder in inputs.items():
        user = User(made.folder / "user")
        first = typical(user.afresh().run("ingest", folder) for _ in range(min(runs, 3)))
        row(name, first, user.run("ingest", folder))


@contextmanager
def appended(transcript: Path) -> Iterator[None]:
    """A transcript with its last call logged again as three new ones, and then as it was."""
    size = transcript.stat().st_size
    with transcript.open("r+b") as file:
        file.seek(max(size - 2**22, 0))
        calls = (line for line in reversed(file.readlines()) if b'"type":"assistant"' in line)
        line = json.loads(next(calls))
        for _ in range(3):
            line["message"]["id"] = line["requestId"] = str(uuid4())
            file.write(json.dumps(line, separators=(",", ":")).encode() + b"\n")
    try:
        yield
    finally:
        os.truncate(transcript, size)


def _compare(name: str, made: Workloads, logs: Path, runs: int, kind: str = "claude") -> None:
    """The tools take turns, so that both meet the same machine. A first round warms the cache."""
    user, rounds = User(made.folder / "user", logs), []
    for _ in range(runs + 1):
        took = [user.afresh().peer(kind), user.run(*REPORT), user.run(*REPORT)]
        if kind == "claude":
            with appended(max(logs.glob("projects/*/*.jsonl"), key=os.path.getsize)):
                took.append(user.run(*REPORT))
        rounds.append(took)
    theirs, *ours = (typical(one) if all(one) else None for one in zip(*rounds[1:], strict=True))
    cells = [_against(took, theirs) for took in ours if took]
    row(name, theirs or "not installed", *[*cells, ""][:3])


def _against(ours: Took, theirs: Took | None) -> str:
    return f"{ours} (**{theirs.seconds / ours.seconds:.3g}×**)" if theirs else str(ours)
