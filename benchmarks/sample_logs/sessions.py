"""The sessions that leave transcripts."""

from datetime import UTC, datetime

from benchmarks.sample_logs.team import DAY, DAYS, HOUR, MINUTE, START, Agent, Team, agent
from benchmarks.simulate import HAIKU, OPUS, SONNET

PROJECTS = ("storefront", "storefront", "payments-api", "mobile-app", "data-pipeline", "docs-site")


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
