"""Headless jobs, known only by their results. A script gets the run and its number."""

from collections.abc import Callable, Container

from benchmarks.sample_logs.team import DAY, DAYS, HOUR, MINUTE, Agent, Team, agent, iso
from benchmarks.simulate import HAIKU, SONNET, compact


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
