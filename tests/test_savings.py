import pytest
from pytest import approx

from tailspend.analytics import targets
from tests.agents import Agent, Turn, chat_script, steady_growth, timer_script
from tests.logs import PLAIN_HEADER, assistant, at, plain_row, result, usage

HOUR = 3600


def kinds(report):
    return [remedy["kind"] for remedy in report["remedies"]]


def test_the_total_is_that_of_an_agent_which_makes_all_the_changes(app):
    script = timer_script(1, 600, wakes=150, idle_share=0.8)
    real = Agent().run(script)
    app.drop("s.jsonl", *real.lines)
    report = app.json("savings")
    savings = [remedy["saving_usd"] for remedy in report["remedies"]]
    assert savings == sorted(savings, reverse=True)
    assert sum(savings) > real.cost > report["saving_usd"]

    setup = {}
    for remedy in (one for one in report["remedies"] if one["is_in_total"]):
        cap = remedy["title"].removeprefix("Restart at ").removesuffix("k tokens")
        setup |= {
            "long_cache": {"lifetime": HOUR},
            "skip_idle_wakes": {"skips_idle": True},
            "restart": {"cap": cap.isdigit() and 1000 * int(cap)},
        }[remedy["kind"]]
    assert len(setup) > 1
    assert report["saving_usd"] == approx(real.cost - Agent(**setup).run(script).cost, rel=0.002)
    assert report["saving_usd"] == approx(sum(one["added_usd"] for one in report["remedies"]))


def test_healthy_sessions_get_no_advice(app):
    for number in range(8):
        app.drop(f"{number}.jsonl", *steady_growth(25, session=f"s{number}"))
    report = app.json("savings")
    assert report["totals"]["cost_usd"] > 5
    assert (report["remedies"], report["saving_usd"]) == ([], 0)


def paused(app):
    """One session that a 1-hour cache would help."""
    script = [Turn(n * 600 + n * n * 50, 50, [(200, 100)], 300) for n in range(8)]
    app.drop("paused.jsonl", *Agent(session="paused", fixed=45_000).run(script).lines)


def test_a_projects_losses_count_against_its_gains(app):
    paused(app)
    (remedy,) = app.json("savings")["remedies"]
    assert (remedy["kind"], remedy["target"]["name"]) == ("long_cache", "/srv/agent")
    assert '"promptCacheTtl": "1h"' in remedy["change"]
    for number in range(12):
        app.drop(f"{number}.jsonl", *steady_growth(10, session=f"s{number}"))
    assert kinds(app.json("savings")) == []


def test_a_bounded_replay_says_so_and_does_not_judge_a_project_by_its_dearest(app):
    paused(app)
    app.drop("other.jsonl", *steady_growth(10))
    app.configure("[thresholds]\nreplay_calls = 10")
    report = app.json("savings")
    assert (report["is_bounded"], kinds(report)) == (True, [])
    assert "Only the dearest sessions" in report["headline"]
    assert report["replayed_usd"] == approx(app.sessions()["paused"]["cost_usd"])
    # 38,000 tokens written, 9 times 28,000 read and 3,000 of output.
    assert "It leaves out 1 ($0.26)" in report["notes"][0]


def test_a_period_counts_only_its_own_calls(app):
    script = timer_script(2, 1800, wakes=60, idle_share=0.9)  # from noon to the next evening
    app.drop("s.jsonl", *Agent().run(script).lines)
    periods = [(), ("--until", "2026-10-05"), ("--since", "2026-10-06")]
    whole, *days = (
        next(r for r in app.json("savings", *days)["remedies"] if r["kind"] == "long_cache")
        for days in periods
    )
    for figure in ("saving_usd", "cost_usd"):
        assert whole[figure] == approx(sum(day[figure] for day in days))


def test_a_long_cache_that_no_pause_needs_is_advised_against(app):
    script = [Turn(0, 50, [(200, 6000)] * 4, 300)]
    for number in range(8):
        app.drop(f"{number}.jsonl", *Agent(f"s{number}", lifetime=HOUR).run(script).lines)
    (remedy,) = app.json("savings")["remedies"]
    each = Agent(lifetime=HOUR).run(script).cost - Agent().run(script).cost
    assert (remedy["kind"], remedy["saving_usd"]) == ("short_cache", approx(8 * each))


def test_a_large_fixed_context_is_advised_against(app):
    script = chat_script(3, turns=5)
    app.drop("s.jsonl", *(real := Agent(fixed=120_000).run(script)).lines)
    remedy = next(r for r in app.json("savings")["remedies"] if r["kind"].startswith("smaller"))
    lean = Agent(fixed=50_000 - script[0].prompt).run(script)
    assert remedy["saving_usd"] == approx(real.cost - lean.cost)


def test_a_job_with_results_and_transcripts_is_not_saved_twice(app):
    for number in range(12):
        agent = Agent(f"s{number}", fixed=45_000, lifetime=HOUR).run(
            [Turn(number * HOUR, 9, [], 9)]
        )
        used = agent.lines[0]["message"]["usage"]
        run = result(number, agent.cost, used, session=agent.session, num_turns=1)
        app.drop(f"{number}.jsonl", *agent.lines)
        app.drop(f"poll/{number}.json", run | {"timestamp": at(number * HOUR + 5)})
    report = app.json("savings")
    assert kinds(report) == ["skip_idle_runs", "short_cache"]
    assert report["saving_usd"] == approx(report["totals"]["cost_usd"])


@pytest.mark.parametrize(
    "sizes", [[900], [40_000] * 12, [900, 300, 700, 200, 800, 600, 100, 400] * 2]
)
def test_rows_that_are_sums_or_unrelated_requests_get_no_advice(app, sizes):
    rows = [plain_row(HOUR * n, counts=(1000 * size, 0, 0, 500)) for n, size in enumerate(sizes)]
    app.drop("usage.csv", PLAIN_HEADER, *rows)
    assert kinds(app.json("savings")) == kinds(app.json("explain", "s1")) == []
    assert app.json("explain", "s1")["fixed_context"] is None


@pytest.mark.parametrize(("minutes", "advice"), [(30, []), (4, ["short_cache"])])
def test_a_long_cache_that_the_next_session_reads_is_kept(app, minutes, advice):
    split = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 10_000}
    used = usage(0, 10_000, 30_000, 300, cache_creation=split)
    lines = [assistant(n, used, session=f"s{n}", seconds=60 * minutes * n) for n in range(40)]
    app.drop("s.jsonl", *lines)
    assert kinds(app.json("savings")) == advice


def test_coarse_data_names_the_file_that_would_allow_a_replay(app):
    app.drop("run.json", result("r", 30.0, usage(10, 1000, 9000, 500)))
    text = " ".join(app.run("savings").stdout.split())
    assert "$30.00 is not logged call by call" in text
    assert "~/.claude/projects" in text


def test_an_empty_ledger_says_what_to_do(app):
    assert "No spend yet" in app.run("savings").stdout
    assert app.json("savings")["remedies"] == []


def test_only_a_target_that_changed_is_replayed_again(app):
    paused(app)
    timed = Agent(session="timed").run(timer_script(1, 600, wakes=60, idle_share=0.8)).lines
    app.drop("timed.jsonl", *timed[:-6])
    before, replays = app.json("savings"), targets._shelf.cache_info().misses
    app.drop("timed.jsonl", *timed)
    assert app.json("savings")["saving_usd"] > before["saving_usd"]
    assert targets._shelf.cache_info().misses == replays + 1
    app.drop("other.csv", PLAIN_HEADER, plain_row(0, "other", model="gpt-4o"))
    app.json("savings")
    assert targets._shelf.cache_info().misses == replays + 2


@pytest.mark.parametrize(
    "settings",
    [
        "[thresholds]\nnote_tokens = 9000",
        "[thresholds]\nidle_output_tokens = 1",
        '[prices."claude-sonnet-4-6"]\ncache_write_1h = 4',  # a rate that no real call paid
    ],
)
def test_a_kept_replay_is_not_used_under_other_settings(app, settings):
    app.drop("s.jsonl", *Agent().run(timer_script(2, 600, wakes=150, idle_share=0.5)).lines)
    before = app.json("savings")["remedies"]
    app.configure(settings)
    after = app.json("savings")["remedies"]
    targets._shelf.cache_clear()
    assert before != after == app.json("savings", "--limit", 99)["remedies"]
