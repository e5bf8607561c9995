"""Timing whole processes, each under a user folder of its own."""

import json
import os
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

TAILSPEND = Path(sys.executable).with_name("tailspend")
# A child starts out with its parent's peak memory, so a small process does the measuring.
MEASURE = """
import os, sys, time
started = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(f"\\n{time.perf_counter() - started} {used.ru_maxrss}", file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""
RSS_PER_MB = 2**20 if sys.platform == "darwin" else 2**10


class Took(NamedTuple):
    seconds: float
    mb: float = 0  # the peak memory of the largest process

    def __str__(self) -> str:
        shown = f"{self.seconds * 1000:.0f} ms" if self.seconds < 1 else f"{self.seconds:.2f} s"
        return f"{shown}, {self.mb:,.0f} MB" if self.mb else shown


@dataclass(frozen=True)
class User:
    """Someone whose Claude Code and Codex logs are in `logs`. Nobody else's are read."""

    folder: Path
    logs: Path | None = None
    more_env: dict[str, str] = field(default_factory=dict)

    @property
    def home(self) -> Path:
        return self.folder / "tailspend"

    @property
    def env(self) -> dict[str, str]:
        logs = str(self.logs or self.folder)
        own = {"HOME": str(self.folder), "TAILSPEND_HOME": str(self.home), "TZ": "UTC"}
        own |= {"PATH": os.environ["PATH"], "CLAUDE_CONFIG_DIR": logs, "CODEX_HOME": logs}
        return own | self.more_env

    def afresh(self) -> "User":
        shutil.rmtree(self.folder, ignore_errors=True)
        (self.home / "inbox").mkdir(parents=True)
        return self

    def run(self, *args: object, given: bytes = b"") -> Took:
        return self._timed([TAILSPEND, *args], given)

    def json(self, *args: str) -> Any:
        command = [str(TAILSPEND), *args, "--json"]
        return json.loads(subprocess.check_output(command, env=self.env))

    def peer(self, kind: str) -> Took | None:
        """ccusage's session report, if it is installed."""
        if path := shutil.which("ccusage"):
            return self._timed([*_offline(), path, kind, "session", "--json", "--offline"])
        return None

    def _timed(self, command: list[object], given: bytes = b"") -> Took:
        with TemporaryFile() as output:
            done = subprocess.run(
                [sys.executable, "-IS", "-c", MEASURE, *map(str, command)],
                input=given,
                stdout=output,
                stderr=subprocess.PIPE,
                env=self.env,
            )
        if done.returncode:
            raise RuntimeError(f"{command}: {done.stderr.decode()}")
        seconds, rss = done.stderr.split()[-2:]
        return Took(float(seconds), int(rss) / RSS_PER_MB)


def typical(runs: Iterable[Took]) -> Took:
    """The median time, and the highest memory."""
    seconds, sizes = zip(*runs, strict=True)
    return Took(statistics.median(seconds), max(sizes))


def clocked(action: Callable[[], object]) -> Took:
    started = time.perf_counter()
    action()
    return Took(time.perf_counter() - started)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def heading(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    print("|---" * len(columns) + "|")


@cache
def _offline() -> list[str]:
    """A prefix that keeps a command off the network, where the system allows one."""
    prefix = ["unshare", "-n"]
    works = shutil.which("unshare") and subprocess.run([*prefix, "true"], capture_output=True)
    return prefix if works and not works.returncode else []
