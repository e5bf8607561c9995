import csv
import io
import re
import subprocess
import sys
from collections import Counter
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import asdict
from pytest import approx

from benchmarks.simulate import SONNET, Thread, World, interactive, scheduled
from tailspend.analytics.explain import explain
from tailspend.analytics.rules import Rules, Thresholds
from tests.agents import Agent, chat_script, steady_growth, timer_script
from tests.logs import PLAIN_HEADER, START, assistant, at, plain_row, result, usage


def kinds(rows):
    return [row["kind"] for row in rows]


def step(n, tool=None, **more):
    """Call n of a thread that grows by 1,000 tokens a call."""
    used = usage(0, 1000, 9000 + 1000 * n, 100) if n else usage(0, 10_000, 0, 100)
    return assistant((n, more.get("agentId")), used, seconds=10 * n, tool=tool, **more)


def error(n, seconds, session="s1"):
    details = {"seconds": seconds, "session": session, "isApiErrorMessage": True}
    line = assistant(f"error{n}", usage(), model="<synthetic>", **details)
    return line | {"uuid": f"00000000-0000-4000-8000-{n:012}"}


def test_simulated_sessions_give_their_true_periods_idle_wakes_and_expiries(app):
    world, truths = World(app.inbox, seed=20_270_104, bulk=0), {}
    for kind in [scheduled] * 3 + [interactive] * 8:
        thread = Thread(world, world.uuid(), "p", Counter(), SONNET, START.timestamp())
        kind(thread)
        world.save(f"-srv-p/{thread.session}.jsonl", thread.lines)
        truths[thread.session] = thread.truth
    with app.workspace().caught_up() as db:
        for session, truth in truths.items():
            report = explain(db, session, Rules(), START)
            timer, expired = report.schedule, [m for m in report.misses if m.cause == "expired"]
            assert (timer.period_s if timer else 0) == approx(truth["wake_period_s"], rel=0.01)
            assert (timer.idle_wakes if timer else 0) == truth["idle_wakes"]
            assert sum(miss.tokens for miss in expired) == truth["expired_tokens"]


def test_a_timer_slower_than_the_cache_leads_and_a_longer_cache_is_priced(app):
    script = timer_script(1, 600, wakes=73, idle_share=0)
    real, fixed = Agent().run(script), Agent(lifetime=3600).run(script)
    app.drop("s.jsonl", *real.lines)
    report = app.json("explain", "s1")
    assert report["findings"][0]["text"].startswith(
        "This agent wakes every 10 minutes but its cache lasts 5 minutes, so all 72 wake-ups"
    )
    remedy = next(one for one in report["remedies"] if one["kind"] == "long_cache")
    assert remedy["effect"] == (
        f"A 1-hour cache would have cost ${fixed.cost:.2f} instead of ${real.cost:.2f}."
    )
    assert "CLAUDE_CODE_PROMPT_CACHE_TTL=1h" in remedy["change"]


def test_a_healthy_session_gets_no_advice_and_sees_the_losses(app):
    app.drop("s.jsonl", *steady_growth(20))
    report = app.json("explain", "s1")
    assert (report["remedies"], report["saving_usd"]) == ([], 0)
    assert {one["label"]: one["saving_usd"] < 0 for one in report["what_ifs"]}["A 1-hour cache"]
    assert "No change would have saved enough to advise." in app.run("explain", "s1").stdout


def test_carry_goes_to_the_tool_that_the_previous_call_used(app):
    tools = [("Read", 1), ("Bash", 1), ("Read", 2), ("Edit", 1), None]
    app.drop("s.jsonl", *(step(n, tool) for n, tool in enumerate(tools)))
    report = app.json("explain", "s1")
    carried = {tool["tool"]: tool["carried_tokens"] for tool in report["tools"]}
    assert carried == {"Read": 3000 + 1000, "Bash": 2000, "Edit": 0}
    assert report["tools"][0]["cost_usd"] == approx(4000 * 0.3e-6)
    assert report["fixed_context"] == {
        "tokens": 10_000,
        "cost_usd": approx(10_000 * (3.75 + 4 * 0.3) / 1e6),
    }


@pytest.mark.parametrize(
    ("tools", "repeats"),
    [("aaaaab", [5]), ("aaaabaaaa", []), ("aaa-aaa", []), ("aaaaabbbbbb", [6, 5])],
)
def test_a_loop_is_one_tool_and_input_five_times_running(app, tools, repeats):
    uses = [None if given == "-" else ("Bash", {"command": given}) for given in tools]
    app.drop("s.jsonl", *(step(n, tool) for n, tool in enumerate(uses)))
    assert [loop["repeats"] for loop in app.json("explain", "s1")["loops"]] == repeats


def test_a_storm_is_five_errors_with_no_call_between_and_stays_with_its_session(app):
    errors = [*(error(n, 1 + n) for n in range(5)), *(error(n, 6 + n) for n in range(5, 9))]
    first = [step(0), *errors[:5], step(1), *errors[5:], step(2)]
    app.drop("s1.jsonl", *first)
    resumed = [line | {"sessionId": "s2"} for line in first]
    app.drop("s2.jsonl", *resumed, step(3, session="s2"))
    (storm,) = app.json("explain", "s1")["storms"]
    assert (storm["errors"], storm["started_at"], storm["ended_at"]) == (5, at(1), at(5))
    assert app.json("explain", "s2")["storms"] == []


def test_subagents_and_their_share(app):
    app.drop("s.jsonl", step(0), *(step(0, agentId=name) for name in ("a1", "a2", "a3")))
    report = app.json("explain", "s1")
    assert report["subagent_share"] == approx(0.75)
    assert "3 subagents cost $0.12, 75% of the session." in [f["text"] for f in report["findings"]]


@pytest.mark.parametrize(
    ("first", "threshold"), [(15_000_000, 15_000_000), (4_000_000, 16_000_000)]
)
def test_a_live_session_is_told_when_it_will_pass_its_next_alert(app, first, threshold):
    app.drop("s.jsonl", *steady_growth(100))
    rules = Rules(thresholds=Thresholds(reread_alert_tokens=first))
    with app.workspace().caught_up() as db:
        outlook = explain(db, "s1", rules, START + timedelta(hours=1)).outlook
        assert explain(db, "s1", rules, START + timedelta(hours=2)).outlook is None
    # Call n rereads the 18,000 + 2,000 (n - 1) tokens of the call before it.
    calls = next(n for n in range(999) if sum(range(20_000, 18_000 + 2000 * n, 2000)) >= threshold)
    assert (outlook.threshold_tokens, outlook.calls_left) == (threshold, calls - 100)
    assert outlook.seconds_left == 30 * (calls - 100)


def test_an_agent_without_a_cache_is_told_how_to_use_one(app):
    rows = [plain_row(30 * n, counts=(30_000 + 100 * n, 0, 0, 50)) for n in range(40)]
    app.drop("usage.csv", PLAIN_HEADER, *rows)
    report = app.json("explain", "s1")
    assert kinds(report["findings"])[0] == "uncached"
    assert '"cache_control"' in report["remedies"][0]["change"]


def test_a_result_alone_names_the_file_that_would_allow_a_replay(app):
    app.drop("run.json", result("r", 3.0, usage(10, 1000, 9000, 50)))
    report = app.json("explain", "s1", "--cap", "50k")
    assert (report["session"]["cost_usd"], report["what_ifs"], report["chosen"]) == (3, [], None)
    assert "~/.claude/projects" in app.run("explain", "s1").stdout


def test_an_unpriced_session_has_causes_but_no_dollars(app):
    app.drop("s.jsonl", *(step(n, ("Bash", 1), model="no-such-model") for n in range(8)))
    report = app.json("explain", "s1")
    assert (kinds(report["findings"]), report["what_ifs"]) == (["loop"], [])
    assert "$" not in app.run("explain", "s1").stdout


def test_any_unique_start_of_an_id_finds_the_session(app):
    app.drop("usage.csv", PLAIN_HEADER, *(plain_row(0, name) for name in ("ab", "abc", "Xy%")))
    assert [app.json("explain", given)["session_id"] for given in ("ab", "x")] == ["ab", "Xy%"]
    assert "Several sessions start with" in app.run("explain", "a", exit_code=1).stderr
    assert "No logged session starts with" in app.run("explain", "%", exit_code=1).stderr


@pytest.mark.parametrize(
    ("option", "exit_code", "message"),
    [
        (("--cap", "lots"), 2, "such as 80000 or 80k"),
        (("--cap", "0"), 1, "a cap above 0"),
        (("--as-model", "nonesuch"), 1, "has no known price"),
    ],
)
def test_a_bad_policy_is_refused_plainly(app, option, exit_code, message):
    app.drop("s.jsonl", step(0))
    assert message in app.run("explain", "s1", *option, exit_code=exit_code).stderr


def test_the_text_fits_80_columns_and_the_calls_add_up(app):
    agent = Agent().run(chat_script(1, turns=30))
    app.drop("s.jsonl", *agent.lines)
    text = app.run("explain", "s1", "--cap", "60,000", "--cache", "1H").stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "Restarting at 60k tokens and a 1-hour cache would have cost" in text
    rows = list(csv.DictReader(io.StringIO(app.run("explain", "s1", "--csv").stdout)))
    assert (len(rows), float(rows[-1]["cumulative_usd"])) == (len(agent.lines), approx(agent.cost))


def test_explaining_loads_no_heavy_library(app):
    app.drop("s.jsonl", *steady_growth(60))
    app.totals()
    command = [sys.executable, "-X", "importtime", "-m", "tailspend", "explain", "s1"]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    names = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "duckdb" in names
    assert not names & {"polars", "numpy", "pyarrow", "genai_prices"}


def test_every_threshold_is_documented_with_its_default():
    page = (Path(__file__).parents[1] / "docs" / "causes.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `(\w+)` \| ([\d.]+) \|", page, re.MULTILINE))
    assert documented == {name: str(value) for name, value in asdict(Thresholds()).items()}


def test_a_projects_name_finds_its_dearest_session(app):
    app.drop("a.jsonl", *(assistant(n, usage(n), session=f"s{n}") for n in (1, 3, 2)))
    assert app.json("explain", "agent")["session_id"] == "s3"
