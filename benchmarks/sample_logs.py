"""Write `sample_logs/`: four synthetic weeks of a small team's agents, and the bill for them.

    python -m benchmarks.sample_logs sample_logs

The same bytes come out every time, and every record carries its own time or has it in its path.
"""

import argparse
from collections import Counter, defaultdict
from collections.abc import Callable, Container, Iterable
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.simulate import HAIKU, OPUS, SONNET, USD_PER_MTOK, Thread, World, compact

SEED = 1
START = datetime(2026, 12, 1, tzinfo=UTC).timestamp()
DAYS = 28
MINUTE, HOUR, DAY = 60, 3600, 86_400

RESULT_TOKENS = {"Read": 1500, "Bash": 500, "Grep": 350, "Edit": 90}  # typical sizes
PROJECTS = ("storefront", "storefront", "payments-api", "mobile-app", "data-pipeline", "docs-site")
MODEL_NAMES = {OPUS: "Claude Opus 4.7", SONNET: "Claude Sonnet 4.6", HAIKU: "Claude Haiku 4.5"}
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


# Three resident sessions, which make most of the bill.


def on_timer(main: Agent, period: int, wakes: int, tool: str, busy_share: float) -> None:
    rng, start = main.world.rng, main.now
    main.task(4)
    for wake in range(1, wakes):
        main.now = start + wake * period + rng.uniform(0, 2)
        main.prompt()
        if rng.random() < busy_share:
            main.use(tool, rng.randint(900, 3200))
            main.work(1)
            main.answer()
        else:
            main.answer(8, 40)
    main.save()


def slow_timer(team: Team) -> None:
    """Woken every 10 minutes while its cache lasts 5, so it rewrites its history each time."""
    main = agent(team, "support-inbox", SONNET, 21 * DAY + 8 * HOUR, "agents", base=24_000)
    on_timer(main, 10 * MINUTE, 288, "mcp__helpdesk__read_ticket", 0.12)


def idle_timer(team: Team) -> None:
    """Its cache stays warm, but nearly every wake-up finds nothing to do."""
    main = agent(team, "ops-monitor", OPUS, 14 * DAY + 6 * HOUR, "agents", base=62_000)
    on_timer(main, 4 * MINUTE, 540, "mcp__metrics__query", 0.04)


def long_task(team: Team) -> None:
    """One task whose context grows until it is compacted, three times over."""
    main = agent(team, "billing-migration", OPUS, 8 * DAY + 9 * HOUR, "agents", base=18_000)
    main.task(470)
    main.save()


# Smaller sessions, each with one thing wrong.


def fan_out(team: Team) -> None:
    main = agent(team, "security-review", SONNET, 17 * DAY + 14 * HOUR, "developers")
    main.prompt()
    main.work(3)
    for _ in range(14):
        main.use("Task", 700)
        child = agent(team, main.project, SONNET, main.now - START, main.key, base=14_000)
        child.session, child.agent = main.session, f"a{team.rng.getrandbits(48):012x}"
        child.task(team.rng.randint(9, 16))
        child.save()
    main.now = child.now
    main.answer()
    main.save()


def loop(team: Team) -> None:
    main = agent(team, "payments-api", SONNET, 23 * DAY + 16 * HOUR, "developers")
    main.prompt()
    main.work(8)
    for _ in range(36):
        main.use("Bash", 2600, target="pytest tests/test_refunds.py")
    main.answer()
    main.save()


def retry_storm(team: Team) -> None:
    main = agent(team, "data-pipeline", OPUS, 10 * DAY + 15 * HOUR, "developers")
    main.prompt()
    main.work(22)
    for attempt in range(9):
        main.api_error()
        main.now += min(2**attempt * 4, 90)
    main.work(9)
    main.answer()
    main.save()


def model_switch(team: Team) -> None:
    """Each model has a cache of its own, so a switch writes the whole history again."""
    main = agent(team, "mobile-app", SONNET, 3 * DAY + 10 * HOUR, "developers", ttl=HOUR)
    for model, steps in ((SONNET, 30), (OPUS, 9), (SONNET, 12)):
        main.model, main.cached = model, 0
        main.task(steps)
        main.now += 95
    main.save()


def changing_tools(team: Team) -> None:
    """A tool server keeps reconnecting. Tools come first in a prompt, so all of it misses."""
    main = agent(team, "design-system", SONNET, 12 * DAY + 11 * HOUR, "developers", base=34_000)
    for _ in range(9):
        main.task(3)
        main.cached = 0
        main.now += team.rng.uniform(20, 200)
    main.save()


def needless_long_cache(team: Team) -> None:
    """Short runs that pay for an hour of cache, and end within minutes."""
    for day in range(1, DAYS, 3):
        main = agent(team, "code-review", OPUS, day * DAY + 13 * HOUR, "agents", ttl=HOUR)
        main.task(4)
        main.save()


def everyday(team: Team) -> None:
    """Many short, healthy sessions in working hours."""
    rng = team.rng
    for day in range(DAYS):
        is_off = day == 24 or datetime.fromtimestamp(START + day * DAY, UTC).weekday() > 4
        for _ in range(rng.randint(0, 1) if is_off else rng.randint(3, 5)):
            model, at = rng.choice((SONNET, SONNET, SONNET, OPUS, HAIKU)), rng.uniform(8, 18) * HOUR
            main = agent(team, rng.choice(PROJECTS), model, day * DAY + at, "developers")
            for _ in range(rng.choice((1, 1, 1, 2, 3))):
                main.task(rng.randint(1, 6))
                main.now += rng.uniform(20, 200)
            main.save()


# Headless jobs, known only by their results. A script gets the run and its number.


def redo_everything(run: Agent, number: int) -> None:
    """400 issues on the first day and 12 more each day, all read again every time."""
    for _ in range(8):
        run.use("mcp__tracker__list_issues", (400 + 12 * number) * 20)
    run.answer()


def only_new(run: Agent, number: int) -> None:
    run.use("mcp__tracker__list_issues", 12 * 160)
    run.answer()


def spikes_once(run: Agent, number: int) -> None:
    run.work(210 if number == 25 else 3)
    run.answer()


def starts_failing(run: Agent, number: int) -> None:
    run.work(4)
    run.truth["failed"] = number >= DAYS - 4
    run.answer()


def steady(run: Agent, number: int) -> None:
    run.work(2)
    run.answer()


def mostly_idle(run: Agent, number: int) -> None:
    if run.world.rng.random() < 0.12:
        steady(run, number)
    else:
        run.answer(10, 50)


def sometimes_slow(run: Agent, number: int) -> None:
    run.work(3)
    run.now += 7 * HOUR if number in (70, 93, 104) else 10 * MINUTE
    run.answer()


def result(run: Agent, started_at: float) -> dict:
    """As `claude -p --output-format json` prints it."""
    spent, cost = run.truth, round(run.truth["cost_usd"], 6)
    return {
        "type": "result",
        "subtype": "error_during_execution" if spent["failed"] else "success",
        "is_error": bool(spent["failed"]),
        "duration_ms": round((run.now - started_at) * 1000),
        "num_turns": spent["turns"],
        "result": run.world.text(0),
        "session_id": run.session,
        "total_cost_usd": cost,
        "usage": {
            "input_tokens": spent["input"],
            "cache_creation_input_tokens": spent["cache_write_5m"],
            "cache_read_input_tokens": spent["cache_read"],
            "output_tokens": spent["output"],
            "cache_creation": {
                "ephemeral_1h_input_tokens": 0,
                "ephemeral_5m_input_tokens": spent["cache_write_5m"],
            },
        },
        "modelUsage": {
            run.model: {
                "inputTokens": spent["input"],
                "outputTokens": spent["output"],
                "cacheReadInputTokens": spent["cache_read"],
                "cacheCreationInputTokens": spent["cache_write_5m"],
                "costUSD": cost,
            }
        },
        "uuid": run.world.uuid(),
    }


def job(
    team: Team,
    name: str,
    project: str,
    model: str,
    script: Callable[[Agent, int], None],
    *,
    hour: int,
    period: int = DAY,
    missed: Container[int] = (),
) -> None:
    """Its results as `tailspend run` records them."""
    lines = []
    for number, at in enumerate(range(hour * HOUR, DAYS * DAY, period)):
        if number not in missed:
            run = agent(team, project, model, at + team.rng.randint(1, 4), "cron", base=16_000)
            started_at = run.now
            script(run, number)
            wrapper = {"job": name, "ended_at": iso(run.now), "project": f"/srv/{project}"}
            lines.append(compact(result(run, started_at) | {"tailspend": wrapper}))
    team.write(f"jobs/{name}/runs.jsonl", lines)


def jobs(team: Team) -> None:
    job(team, "issue-triage", "storefront", SONNET, redo_everything, hour=3)
    job(team, "issue-triage-incremental", "mobile-app", SONNET, only_new, hour=3)
    job(team, "dependency-audit", "payments-api", SONNET, spikes_once, hour=2)
    job(team, "release-notes", "docs-site", SONNET, starts_failing, hour=18)
    job(team, "backup-check", "data-pipeline", HAIKU, steady, hour=5, missed=(19, 20, 21))
    job(team, "link-check", "docs-site", HAIKU, steady, hour=6, missed=range(23, DAYS))
    job(team, "queue-poller", "data-pipeline", SONNET, mostly_idle, hour=1, period=6 * HOUR)
    job(team, "catalog-sync", "storefront", HAIKU, sometimes_slow, hour=0, period=6 * HOUR)


# Tables.


def chat_gateway(team: Team) -> None:
    """A plain usage file, as a team's own gateway might write."""
    rng = team.rng
    rows = [
        "timestamp,session_id,model,input_tokens,cache_write_tokens,cache_read_tokens,"
        "output_tokens,cache_write_1h_tokens,project,user"
    ]
    for day in range(0, DAYS, 2):
        chat = agent(team, "help-chat", HAIKU, day * DAY + rng.uniform(9, 17) * HOUR, "gateway")
        user = rng.choice(("sales", "support", "finance"))
        for _ in range(rng.randint(2, 6)):
            counts = list(chat.bill(rng.randint(150, 600)).values())[:4]
            cells = (iso(chat.now), chat.session, HAIKU, *counts, 0, "help-chat", user)
            rows.append(",".join(map(str, cells)))
            chat.now += rng.uniform(20, 120)
    session = team.uuid()  # a home-made agent that never asks for caching
    for step in range(40):
        at, counts = START + 19 * DAY + 10 * HOUR + 25 * step, (9000 + 1100 * step, 0, 0, 0, 240)
        team.bill(at, SONNET, "gateway", counts)
        cells = (iso(at), session, SONNET, counts[0], 0, 0, counts[4], 0, "contracts", "finance")
        rows.append(",".join(map(str, cells)))
    team.write("gateway/usage.csv", rows)


def console_exports(team: Team) -> None:
    """The provider's view of the same days. It also bills small calls that no log shows."""
    for day in range(DAYS):
        titles = (team.rng.randint(60_000, 190_000), 0, 0, 0, team.rng.randint(2000, 6000))
        team.bill(START + day * DAY, HAIKU, "developers", titles)
    usage = [
        "usage_date_utc,model_version,api_key,workspace,usage_type,context_window,"
        + ",".join(f"usage_input_tokens_{kind[6:]}" for kind in TOKEN_TYPES[:4])
        + ",usage_output_tokens,web_search_count,inference_geo,speed"
    ]
    cost = [
        "usage_date_utc,model,workspace,api_key,usage_type,context_window,token_type,cost_usd,"
        "cost_type,inference_geo,speed"
    ]
    for (day, model, key), tokens in sorted(team.billed.items()):
        counts = ",".join(str(tokens[kind]) for kind in TOKEN_TYPES)
        usage.append(f"{day},{model},{key},Default,standard,≤ 200k,{counts},0,not_available,")
        cost += [
            f"{day},{MODEL_NAMES[model]},Default,{key},message,≤ 200k,{kind},"
            f"{tokens[kind] * rate / 1e6:.2f},token,not_available,"
            for kind, rate in zip(TOKEN_TYPES, USD_PER_MTOK[model], strict=True)
            if tokens[kind]
        ]
    team.write("anthropic-console/claude_api_tokens_2026_12.csv", usage)
    team.write("anthropic-console/claude_api_cost_2026_12_01_to_2026_12_28.csv", cost)


def write(out: Path) -> None:
    team = Team(out)
    sessions = (slow_timer, idle_timer, long_task, fan_out, loop, retry_storm, model_switch)
    tables = (chat_gateway, console_exports)
    for part in (*sessions, everyday, changing_tools, needless_long_cache, jobs, *tables):
        part(team)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("out", type=Path)
    write(parser.parse_args().out)
