"""The hook and the wrapper with the real Claude Code client, against a stand-in API.

Opt in with `CLAUDE_UNDER_TEST=/path/to/claude pytest -sv tests/test_real_client.py`.
It runs with an empty environment, in a network namespace that has only loopback.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from uuid import uuid4

import pytest

from tailspend.limits.stops import stops
from tests.logs import SONNET

CLIENT = os.environ.get("CLAUDE_UNDER_TEST")
ISOLATED = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "-"]
STAND_IN = Path(__file__).with_name("stand_in_api.py")
# Each is reached by the fifth call, at $0.06 and 12,000 tokens a call.
FIVE_CALLS = ["max_usd = 0.30", "max_calls = 5", "max_tokens = 60000"]

pytestmark = pytest.mark.skipif(not CLIENT, reason="CLAUDE_UNDER_TEST names no client")


class Agent:
    """The client under one kind of guard: "hook", "wrapper", "both" or "none"."""

    def __init__(self, app, folder, guard):
        self.app, self.folder, self.guard = app, folder, guard
        self.hooks = app.run("gate", "--setup").stdout

    def limit(self, rule, scope='scope = "session"'):
        self.app.configure(f"[[limits]]\n{scope}\n{rule}")

    def run(self, plan, *options):
        """Returns the number of requests that reached the API."""
        command = [CLIENT, "-p", f"PLAN {plan}", *options, "--allowedTools", "Bash"]
        if self.guard in ("hook", "both"):
            command += ["--settings", self.hooks]
        if self.guard in ("wrapper", "both"):
            command = [sys.executable, "-m", "tailspend", "run", "--job", "nightly", "--", *command]
        env = {name: os.environ[name] for name in ("HOME", "TAILSPEND_HOME", "TZ")} | {
            "PATH": "/usr/sbin:/usr/bin:/sbin:/bin",
            "ANTHROPIC_API_KEY": "dummy",
            "ANTHROPIC_MODEL": SONNET,
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        (log := self.folder / "requests.log").write_text("")
        self.done = subprocess.run(
            [*ISOLATED, sys.executable, STAND_IN, log, *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            env=env,
            cwd=self.folder,
            timeout=120,
        )
        print(f"\n  {plan}: {(calls := len(log.read_text().split()))} requests", end=" ")
        return calls

    def assert_stopped(self, reason):
        assert self.done.returncode == (0 if self.guard == "hook" else 3), self.done.stderr
        assert any(reason in stop.text for stop in stops(self.app.home)), stops(self.app.home)


@pytest.fixture(params=["hook", "wrapper", "both"])
def agent(app, tmp_path, request):
    return Agent(app, tmp_path, request.param)


@pytest.fixture
def wrapped(app, tmp_path):
    return Agent(app, tmp_path, "wrapper")


@pytest.mark.parametrize("rule", FIVE_CALLS)
def test_a_runaway_stops_within_two_calls(agent, rule):
    agent.limit(rule)
    assert 5 <= (requests := agent.run("work 30")) <= 5 + 2
    agent.assert_stopped(rule.split()[0])
    totals = agent.app.totals()
    assert requests - 1 <= totals["calls"] <= requests  # the last may have been cut off
    assert totals["cost_usd"] == pytest.approx(0.06 * totals["calls"])


@pytest.mark.parametrize("plan", ["fan 3", "background 3"])
@pytest.mark.parametrize("rule", ["max_usd = 0.60", "max_calls = 10"])
def test_a_fan_out_stops_within_two_calls_a_thread(agent, plan, rule):
    agent.limit(rule)
    assert 10 <= agent.run(plan) <= 10 + 2 * 4
    agent.assert_stopped(rule.split()[0])


@pytest.mark.parametrize("rule", FIVE_CALLS[:2])
def test_a_resumed_session_goes_on_from_its_spend_and_then_gets_no_call(agent, rule):
    agent.limit(rule)
    assert agent.run("work 2", "--session-id", session := str(uuid4())) == 3
    assert (agent.done.returncode, agent.done.stdout) == (0, "SECRET ANSWER\n")
    assert 2 <= agent.run("work 30", "--resume", session) <= 2 + 2
    assert agent.run("work 30", "--resume", session) == 0
    assert agent.run("work 30", "--continue") == 0
    agent.assert_stopped(rule.split()[0])


def test_a_day_spent_before_any_load_or_guard_allows_no_call(agent):
    assert Agent(agent.app, agent.folder, "none").run("work 2") == 3
    agent.limit("max_usd = 0.18", 'scope = "all"\nper = "day"')
    assert agent.run("work 30") == 0
    agent.assert_stopped("All spend, per day: $0.18 of $0.18")


def test_a_loop_stops(agent):
    agent.limit("max_repeats = 4")
    assert 4 <= agent.run("repeat 30") <= 4 + 2
    agent.assert_stopped("A loop: Bash")


def test_one_subagent_too_many_stops_the_run(agent):
    agent.limit("max_subagents = 2")
    assert agent.run("fan 4") <= 1 + 2 * 4
    agent.assert_stopped("3 of 2 subagents")
    if agent.guard == "hook":
        assert len(list(Path.home().rglob("agent-*.jsonl"))) == 2


def test_the_wrapper_ends_a_retry_storm(wrapped):
    wrapped.limit("max_errors = 3")
    assert wrapped.run("fail", "--bare") == 3
    wrapped.assert_stopped("A retry storm")


@pytest.mark.parametrize("rule", FIVE_CALLS[:2])
def test_the_wrapper_needs_no_hooks_and_no_transcript(wrapped, rule):
    wrapped.limit(rule, 'scope = "job"\nper = "day"')
    options = ("--bare", "--no-session-persistence")
    assert wrapped.run("work 2", *options) == 3
    assert 2 <= wrapped.run("work 30", *options) <= 2 + 1
    wrapped.assert_stopped("Job nightly, per day")
    assert wrapped.run("work 30", *options) == 0
    [row] = wrapped.app.json("spend", "--by", "job")["rows"]
    assert (row["key"], row["cost_usd"]) == ("nightly", 0.30)


def test_the_hook_stops_a_run_that_it_cannot_count(app, tmp_path):
    agent = Agent(app, tmp_path, "hook")
    agent.limit("max_usd = 20")
    assert agent.run("work 30", "--no-session-persistence") == 2
    agent.assert_stopped("no transcript")


def test_unreadable_limits_allow_no_call(agent):
    agent.limit("max_usd = twenty")
    assert agent.run("work 30") == 0
    agent.assert_stopped("cannot be checked")


@pytest.mark.parametrize("options", [(), ("--verbose",)])
def test_the_wrapper_prints_the_json_that_the_client_would(wrapped, options):
    printed = []
    for agent in (wrapped, Agent(wrapped.app, wrapped.folder, "none")):
        agent.run("work 1", "--bare", "--output-format", "json", *options)
        printed.append(json.loads(agent.done.stdout))
    ours, theirs = (one[-1] if options else one for one in printed)
    assert ours.keys() >= theirs.keys()
    assert (ours["result"], ours["modelUsage"]) == (theirs["result"], theirs["modelUsage"])
