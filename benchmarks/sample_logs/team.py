"""The synthetic team: agents that follow a script, and what their provider bills."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.simulate import Thread, World

SEED = 1
START = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
DAYS = 28
MINUTE, HOUR, DAY = 60, 3600, 86_400

RESULT_TOKENS = {"Read": 1500, "Bash": 500, "Grep": 350, "Edit": 90}  # typical sizes
TOKEN_TYPES = (
    "input_no_cache",
    "input_cache_write_5m",
    "input_cache_write_1h",
    "input_cache_read",
    "output",
)


class Team(World):
    """Where the files go, and what the provider saw."""

    def __init__(self, out: Path) -> None:
        super().__init__(out, SEED, bulk=0)
        self.billed: dict[tuple[str, str, str], Counter] = defaultdict(Counter)

    def text(self, size: float) -> str:
        return "(synthetic)"

    def write(self, path: str, lines: Iterable[str]) -> None:
        (target := self.out / path).parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes("".join(f"{line}\n" for line in lines).encode())

    def bill(self, at: float, model: str, key: str, counts: Iterable[int]) -> None:
        self.billed[iso(at)[:10], model, key].update(dict(zip(TOKEN_TYPES, counts, strict=True)))


class Agent(Thread):
    """A thread that follows a script, and is billed to an API key."""

    world: Team
    key: str

    def bill(self, output: int) -> dict:
        usage = super().bill(output)
        writes = [usage["cache_creation"][f"ephemeral_{ttl}_input_tokens"] for ttl in ("5m", "1h")]
        counts = (usage["input_tokens"], *writes, usage["cache_read_input_tokens"], output)
        self.world.bill(self.now, self.model, self.key, counts)
        return usage

    def respond(self, output: int, block: dict) -> None:
        world = self.world
        message = {
            "model": self.model,
            "id": world.name("msg"),
            "type": "message",
            "role": "assistant",
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": self.bill(output),
        }
        self.log("assistant", message=message, requestId=world.name("req"))
        self.truth["turns"] += 1
        self.now += 2 + output / 60

    def prompt(self) -> None:
        self.pending += self.world.rng.randint(30, 120)
        self.log("user", message={"role": "user", "content": self.world.text(0)})

    def use(self, tool: str, result_tokens: int, target: str | None = None) -> None:
        world, tool_id = self.world, self.world.name("toolu")
        given = {"target": target or f"{world.rng.getrandbits(32):08x}"}
        block = {"type": "tool_use", "id": tool_id, "name": tool, "input": given}
        self.respond(world.rng.randint(120, 380), block)
        self.pending += result_tokens
        self.now += world.rng.randint(1, 12)
        result = {"tool_use_id": tool_id, "type": "tool_result", "content": world.text(0)}
        self.log("user", message={"role": "user", "content": [result]})

    def work(self, steps: int) -> None:
        for tool in self.world.rng.choices(list(RESULT_TOKENS), k=steps):
            self.use(tool, round(RESULT_TOKENS[tool] * self.world.rng.uniform(0.3, 1.7)))

    def answer(self, least: int = 250, most: int = 700) -> None:
        block = {"type": "text", "text": self.world.text(0)}
        self.respond(self.world.rng.randint(least, most), block)

    def task(self, steps: int) -> None:
        self.prompt()
        self.work(steps)
        self.answer()

    def save(self) -> None:
        name = f"/subagents/agent-{self.agent}" if self.agent else ""
        self.world.save(f"-srv-{self.project}/{self.session}{name}.jsonl", self.lines)


def agent(team: Team, project: str, model: str, at: float, key: str, **more: object) -> Agent:
    """A new session, `at` seconds into the four weeks."""
    made = Agent(team, team.uuid(), project, Counter(), model, START + at, **more)
    made.key = key
    return made


def iso(at: float) -> str:
    return f"{datetime.fromtimestamp(at, UTC):%Y-%m-%dT%H:%M:%SZ}"
