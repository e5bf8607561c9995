"""Write `sample_logs/`: four synthetic weeks of a small team's agents, and the bill for them.

    python -m benchmarks.sample_logs sample_logs

The same bytes come out every time, and every record carries its own time or has it in its path.
"""

from pathlib import Path

from benchmarks.sample_logs import jobs, sessions, tables
from benchmarks.sample_logs.team import Team

# They draw on one stream of random numbers, so their order decides the bytes.
PARTS = (
    sessions.slow_timer,
    sessions.idle_timer,
    sessions.long_task,
    sessions.fan_out,
    sessions.loop,
    sessions.retry_storm,
    sessions.model_switch,
    sessions.everyday,
    sessions.changing_tools,
    sessions.needless_long_cache,
    jobs.jobs,
    tables.chat_gateway,
    tables.console_exports,
)


def write(out: Path) -> None:
    team = Team(out)
    for part in PARTS:
        part(team)
