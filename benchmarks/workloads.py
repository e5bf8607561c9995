"""The synthetic inputs of the benchmarks. Each is written once, into a folder named after it."""

import json
import random
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from uuid import UUID

import duckdb

from benchmarks.codex_logs import write_rollouts
from benchmarks.simulate import SONNET, World, simulate
from tailspend.ledger.store import literal

ID_STARTS = (b'"msg_', b'"req_', b'essionId":"')
# Sessions of 10 to 1,000 calls over 90 days, each a context that grows and is mostly cached.
CALLS = """
    with numbered as (
        select
            range as number,
            case when range % 10000 < 1000 then 1000 when range % 10000 < 8000 then 100 else 10 end
                as length,
            range % length as step,
            hash(range - step, {seed}) as session
        from range({first}, {last})
    )
    select
        make_timestamp(1788220800000000 + (session % 7776000 + 20 * step)::bigint * 1000000)
            as timestamp,
        md5(session::varchar) as session_id,
        'req_' || md5(number || '/{seed}') as request_id,
        ['claude-sonnet-4-6', 'claude-opus-4-7', 'claude-haiku-4-5'][1 + (session % 3)::int]
            as model,
        'project' || session % 40 as project,
        1 + number % 6 as input_tokens,
        if(step % 200 = 0, 20000, 700) as cache_write_tokens,
        if(step % 200 = 0, 0, 19300 + 700 * (step % 200)) as cache_read_tokens,
        100 + hash(number) % 500 as output_tokens
    from numbered
"""


@dataclass(frozen=True)
class Workloads:
    folder: Path
    seed: int

    def transcripts(self, mib: float = 1200, bulk: float = 1) -> Path:
        return self._made(
            f"transcripts-{mib}-{bulk}", lambda out: simulate(World(out, self.seed, bulk), mib)
        )

    def copies(self, source: Path, times: int) -> Path:
        """Some transcripts many times over, with fresh ids."""

        def write(out: Path) -> None:
            for name, content in _renamed(source, times):
                (target := out / "projects" / name).parent.mkdir(parents=True, exist_ok=True)
                target.write_bytes(content)

        return self._made(f"copies-{source.name}-{times}", write)

    def one_file(self, size: int) -> Path:
        def write(out: Path) -> None:
            (folder := out / "projects" / "all").mkdir(parents=True)
            with (folder / "all.jsonl").open("wb") as file:
                for _, content in _renamed(self.transcripts(), times=100):
                    if file.write(content) and file.tell() >= size:
                        return

        return self._made(f"one-file-{size}", write)

    def rollouts(self, mib: float = 1200) -> Path:
        return self._made(f"rollouts-{mib}", lambda out: write_rollouts(out, mib, self.seed))

    def results(self, count: int) -> Path:
        def write(out: Path) -> None:
            chance = random.Random(self.seed)
            for number in range(count):
                (job := out / f"job{number % 100}").mkdir(exist_ok=True)
                (job / f"{number}.json").write_text(json.dumps(_result(chance)))

        return self._made(f"results-{count}", write)

    def table(self, part: int, rows: int = 1_000_000) -> Path:
        """A plain usage CSV. No two parts share a call."""
        query = CALLS.format(first=part * rows, last=(part + 1) * rows, seed=self.seed)
        return self._made(
            f"table-{rows}-{part}",
            lambda out: duckdb.sql(f"copy ({query}) to {literal(str(out / 'usage.csv'))}"),
        )

    def _made(self, name: str, write: Callable[[Path], object]) -> Path:
        target = self.folder / f"seed{self.seed}-{name}"
        if not target.exists():
            shutil.rmtree(draft := self.folder / "draft" / name, ignore_errors=True)
            draft.mkdir(parents=True)
            write(draft)
            draft.rename(target)
        return target


def _renamed(source: Path, times: int) -> Iterator[tuple[str, bytes]]:
    for number in range(times):
        for path in sorted(source.rglob("*.jsonl")):
            content = path.read_bytes()
            for start in ID_STARTS:
                content = content.replace(start, b"%s%04d" % (start, number))
            yield f"{number}{'-'.join(path.relative_to(source).parts[:-1])}/{path.name}", content


def _result(chance: random.Random) -> dict[str, object]:
    counts = [chance.randint(1, most) for most in (50, 30_000, 400_000, 4_000)]
    cost = sum(n * rate for n, rate in zip(counts, (3, 3.75, 0.3, 15), strict=True)) / 1e6
    own = (
        "input_tokens",
        "cache_creation_input_tokens",
        "cache_read_input_tokens",
        "output_tokens",
    )
    total = ("inputTokens", "cacheCreationInputTokens", "cacheReadInputTokens", "outputTokens")
    return {
        "type": "result",
        "subtype": "success",
        "result": "(synthetic) " * 40,
        "session_id": str(UUID(int=chance.getrandbits(128))),
        "uuid": str(UUID(int=chance.getrandbits(128))),
        "total_cost_usd": cost,
        "usage": dict(zip(own, counts, strict=True)),
        "modelUsage": {SONNET: dict(zip(total, counts, strict=True)) | {"costUSD": cost}},
    }
