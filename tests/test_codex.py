"""Codex's rollouts and `codex exec --json`. GPT-5.4 costs $2.50, $0.25 and $15 a million."""

import json
import sys
from itertools import permutations
from pathlib import Path
from random import Random

import pytest

from benchmarks.codex_logs import write_rollouts
from tests.conftest import encoded
from tests.logs import at, long_id

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

RECORDED = Path(__file__).with_name("recorded_codex")
EXPECTED = json.loads((RECORDED / "expected.json").read_text())


def line(kind, payload, seconds=0):
    return {"timestamp": at(seconds), "type": kind, "payload": payload}


def meta(thread, **more):
    return line("session_meta", {"id": thread, "cwd": "/srv/agent", "source": "cli"} | more)


def start(thread="parent", *ancestors, **more):
    return [meta(thread, **more), *ancestors, line("turn_context", {"model": "gpt-5.4"})]


def used(tokens):
    return {"input_tokens": tokens} if isinstance(tokens, int) else tokens


def count(total, last, seconds=0):
    info = {"total_token_usage": used(total), "last_token_usage": used(last)}
    return line("event_msg", {"type": "token_count", "info": info}, seconds)


def record(name, tokens, seconds=0):
    payload = {"response_id": long_id("resp", name), "usage": used(tokens)}
    return line("token_usage_record", payload, seconds)


def spawned(parent):
    return {"subagent": {"thread_spawn": {"parent_thread_id": parent, "depth": 1}}}


def inputs(app):
    return {name: row["input_tokens"] for name, row in app.sessions().items()}


def assert_expected(totals, case):
    assert {name: totals[name] for name in EXPECTED[case]} == EXPECTED[case]


@pytest.mark.parametrize("case", EXPECTED)
def test_recorded_rollouts_give_the_true_totals(app, case):
    app.run("ingest", RECORDED / case / "sessions")
    assert_expected(app.totals(), case)
    subagents = [row["subagents"] for row in app.sessions().values()]
    assert subagents == {"subagent": [1], "forked": [0, 0]}.get(case.split("-")[1], [0])


@pytest.mark.parametrize("case", EXPECTED)
def test_exec_output_adds_nothing_to_its_rollouts(app, case):
    app.run("ingest", RECORDED / case)
    totals = app.totals()
    assert_expected(totals, case)
    assert (totals["calls_complete"], totals["unpriced_tokens"]) == (True, 0)


def test_a_total_that_has_not_moved_is_no_call_even_in_a_later_load(app):
    no_info = line("event_msg", {"type": "token_count", "info": None})
    app.drop("r.jsonl", *start(), no_info, count(100, 100, 1))
    assert app.totals()["input_tokens"] == 100
    app.drop("r.jsonl", count(100, 100, 2), count(200, 100, 3), append=True)
    assert (app.totals()["input_tokens"], app.totals()["calls"]) == (200, 2)


def test_counters_that_reset_or_interleave_lose_no_call(app):
    app.drop("r.jsonl", *start(), count(1000, 1000), count(50, 50, 1), count(1200, 200, 2))
    assert app.totals()["input_tokens"] == 1250


@pytest.mark.parametrize("last", [None, {}])
def test_totals_alone_are_differenced_across_a_model_switch(app, last):
    switch = line("turn_context", {"model": "gpt-5.5"})
    app.drop("r.jsonl", *start(), count(100, last), switch, count(350, last, 1))
    rows = app.json("spend", "--by", "model")["rows"]
    assert {row["key"]: row["input_tokens"] for row in rows} == {"gpt-5.4": 100, "gpt-5.5": 250}


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0)])
def test_replayed_history_counts_once_at_its_own_time(app, order):
    day = 86_400
    replay = [count(100, 100, day), count(300, 200, day + 1)]
    files = [
        [*start(), count(100, 100), count(300, 200, 5)],
        [*start("fork", meta("parent"), forked_from_id="parent"), *replay, count(350, 50, day + 9)],
        [*start("helper", session_id="parent", source=spawned("parent")), count(40, 40, day)],
    ]
    for number in order:
        app.drop(f"{number}.jsonl", *files[number])
        app.totals()
    assert inputs(app) == {"parent": 340, "fork": 50}
    assert [row["input_tokens"] for row in app.json("spend")["rows"]] == [300, 90]


def test_a_fork_of_a_fork_leaves_each_call_with_its_maker(app):
    first = meta("b", forked_from_id="a")
    app.drop("a.jsonl", *start("a"), count(100, 100), count(107, 7, 90))
    app.drop("b.jsonl", first, meta("a"), count(100, 100, 9), count(120, 20, 10), count(122, 2, 80))
    replay = [first, meta("a"), count(100, 100, 20), count(120, 20, 20)]
    app.drop("c.jsonl", meta("c", forked_from_id="b"), *replay, count(123, 3, 21))
    assert inputs(app) == {"a": 107, "b": 22, "c": 3}


def test_a_subagents_subagent_rolls_up_to_the_session(app):
    first = meta("b", source=spawned("a"))
    app.drop("a.jsonl", *start("a"), count(100, 100))
    app.drop("b.jsonl", first, count(20, 20))
    app.drop("c.jsonl", meta("c", source=spawned("b")), first, count(20, 20), count(23, 3))
    assert (inputs(app), app.sessions()["a"]["subagents"]) == ({"a": 123}, 2)


def test_unrelated_sessions_with_equal_counters_both_count_even_in_one_file(app):
    app.drop("all.jsonl", *start("a"), count(100, 100), *start("b"), count(100, 100))
    assert inputs(app) == {"a": 100, "b": 100}


@pytest.mark.parametrize("lines", list(permutations([record(1, 100), count(100, 100)])))
def test_both_lines_of_a_call_count_once_and_a_compaction_counts(app, lines):
    app.drop("r.jsonl", *start())
    for one in (*lines, record(2, 60, 1), count(100, 0, 1)):
        app.drop("r.jsonl", one, append=True)
        totals = app.totals()
    assert (totals["input_tokens"], totals["calls"]) == (160, 2)


def test_a_session_may_span_the_upgrade_to_records(app):
    app.drop("r.jsonl", *start(), count(100, 100), record(1, 30, 5), count(130, 30, 5))
    assert app.totals()["input_tokens"] == 130


def test_a_subagent_that_replays_only_the_counters_adds_only_its_own_calls(app):
    app.drop("a.jsonl", *start(), record(1, 100), count(100, 100))
    for name in ("b", "c"):  # their own calls differ only by id
        own = [record(name, 40, 9), count(140, 40, 9)]
        app.drop(f"{name}.jsonl", *start(name, source=spawned("parent")), count(100, 100, 8), *own)
    assert inputs(app) == {"parent": 180}


def test_the_input_includes_the_cache_and_the_output_includes_reasoning(app):
    tokens = {"input_tokens": 1000, "cached_input_tokens": 600, "cache_write_input_tokens": 100}
    tokens |= {"output_tokens": 80, "reasoning_output_tokens": 30}
    app.drop("r.jsonl", *start(), count(tokens, tokens))
    totals = app.totals()
    buckets = ("input", "cache_read", "cache_write", "output")
    assert [totals[f"{name}_tokens"] for name in buckets] == [300, 600, 100, 80]


@pytest.mark.parametrize("first", range(3))
def test_a_rollout_that_is_archived_or_compressed_counts_once(app, first):
    content = encoded(*start(), count(100, 100), count(300, 200, 1))
    copies = [
        ("sessions/2026/10/05/rollout.jsonl", content),
        ("archived_sessions/rollout.jsonl", content),
        ("sessions/2026/10/05/rollout.jsonl.zst", zstd.compress(content)),
    ]
    for name, data in copies[first:] + copies[:first]:
        (path := Path.home() / ".codex" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        assert inputs(app) == {"parent": 300}


def test_only_the_calls_made_on_the_priority_tier_are_marked_up(app):
    def tier(name):
        settings = {"thread_settings": {"model": "gpt-5.4", "service_tier": name}}
        return line("event_msg", {"type": "thread_settings_applied"} | settings)

    calls = [count(1000 * number, 1000, number) for number in (1, 2, 3)]
    app.drop("r.jsonl", *start(), calls[0], tier("priority"), calls[1], tier("default"), calls[2])
    assert app.totals()["cost_usd"] == pytest.approx(0.0025 * (1 + 2 + 1))


def test_a_rollout_that_names_no_model_is_unpriced(app):
    app.drop("r.jsonl", meta("a"), count(100, 100))
    assert (app.totals()["cost_usd"], app.totals()["unpriced_tokens"]) == (None, 100)


def test_tools_and_resets_are_kept_without_their_text(app):
    tool = line("response_item", {"type": "function_call", "name": "shell", "arguments": "SECRET"})
    compacted = line("compacted", {"message": "SECRET"})
    app.drop("r.jsonl", *start(), tool, tool, count(100, 100), compacted, count(190, 90, 1), tool)
    app.totals()
    with app.workspace().open() as db:
        rows = db.rows("select tools, is_reset from seen_calls order by position")
        assert "SECRET" not in str(db.rows("from seen_calls") + db.rows("from files"))
    assert [tuple(row.values()) for row in rows] == [("shell shell", False), ("", True)]


def test_a_bad_line_is_named_and_the_next_call_is_whole(app):
    app.drop("r.jsonl", *start(), count(100, 100), count(-5, -5), count(300, 200, 1))
    assert app.totals()["input_tokens"] == 300
    assert [one["line"] for one in app.json("files")["files"][0]["problems"]] == [4]


def test_an_early_rollout_says_that_it_has_no_counts(app):
    app.drop(
        "r.jsonl", {"id": "a", "timestamp": at(), "instructions": ""}, {"record_type": "state"}
    )
    assert "no token counts" in app.json("files")["files"][0]["problems"][0]["reason"]


def test_synthetic_rollouts_give_their_true_total_however_they_arrive(app, tmp_path):
    truth, random = write_rollouts(tmp_path, 3, seed=7), Random(7)
    files = {path.name: path.read_bytes() for path in sorted(tmp_path.rglob("*.jsonl"))}
    cuts = {name: random.randrange(len(data)) for name, data in files.items()}
    for name, data in files.items():
        app.drop(name, data[: cuts[name]])
    assert 0 < app.totals()["total_tokens"] < truth
    for name, data in files.items():
        app.drop(name, data[cuts[name] :], append=True)
    assert app.totals()["total_tokens"] == truth


def test_exec_totals_carry_over_resumes_and_can_be_priced_like_a_model(app):
    app.run("ingest", RECORDED / "0.177-resumed/exec")
    totals = app.totals()
    assert_expected(totals | {"calls": 5}, "0.177-resumed")
    assert totals["unpriced_tokens"] == totals["total_tokens"]
    app.configure('[prices.unknown]\nlike = "gpt-5.4"')
    assert app.totals()["cost_usd"] == pytest.approx(
        ((18_829 + 1500) * 2.5 + 46_336 * 0.25 + 605 * 15) / 1e6
    )


def test_runs_appended_to_one_log_are_dated_by_their_threads(app):
    def run(day, ending):
        made = f"{1_791_201_600_000 + day * 86_400_000:012x}"  # from noon on 2026-10-05
        thread = f"{made[:8]}-{made[8:]}-7000-8000-000000000000"
        return ["cron: starting\n", {"type": "thread.started", "thread_id": thread}, ending]

    done = {"type": "turn.completed", "usage": {"input_tokens": 100, "output_tokens": 5}}
    failed = {"type": "turn.failed", "error": {"message": "SECRET"}}
    app.drop("triage/runs.log", *run(0, failed), *run(1, done), *run(2, done))
    days = {row["key"]: row["total_tokens"] for row in app.json("spend")["rows"]}
    assert days == {"2026-10-06": 105, "2026-10-07": 105}
    with app.workspace().open() as db:
        assert db.value("select count(*) from runs where is_error and job = 'triage'") == 1


def test_a_subagents_rollout_adds_to_its_parents_exec_output(app):
    _, subagent = sorted((RECORDED / "0.177-subagent/sessions").iterdir())
    app.run("ingest", RECORDED / "0.177-subagent/exec", subagent)
    totals = app.totals()
    assert totals["total_tokens"] == app.totals(RECORDED / "0.177-subagent")["total_tokens"]


def test_runs_that_write_to_one_log_at_once_all_count(app):
    starts = [{"type": "thread.started", "thread_id": name} for name in ("killed", "a", "b")]
    ends = [{"type": "turn.completed", "usage": used(tokens)} for tokens in (100, 300)]
    app.drop("runs.jsonl", *starts, *ends)
    assert "wrote to it at once" in app.run("spend").stderr
    assert (app.totals()["input_tokens"], set(app.sessions())) == (400, {"a", "b"})
