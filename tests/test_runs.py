"""Results of headless runs: running totals, forks, and overlap with transcripts."""

import json
from itertools import permutations
from pathlib import Path

import pytest

from tests.logs import PLAIN_HEADER, SONNET, assistant, at, model_usage, plain_row, result, usage

RECORDED = Path(__file__).with_name("recorded")
EXPECTED = json.loads((RECORDED / "expected.json").read_text())
HAIKU = "claude-haiku-4-5"


def assert_expected(totals, case):
    expected = {name: value for name, value in EXPECTED[case].items() if name != "calls"}
    assert {name: totals[name] for name in expected} == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("case", EXPECTED)
@pytest.mark.parametrize("views", list(permutations(["results", "projects"])))
def test_each_recorded_view_alone_and_both_give_the_true_totals(app, case, views):
    for view in views:
        app.run("ingest", RECORDED / case / view)
        totals = app.totals()
        assert_expected(totals, case)
    assert (totals["calls"], totals["calls_complete"]) == (EXPECTED[case]["calls"], True)


@pytest.mark.parametrize("other", ["results/parent.json", "projects"])
def test_a_fork_loses_what_it_inherited(app, other):
    app.run("ingest", RECORDED / "forked/results/fork.json")
    assert "inherited" in " ".join(app.json("sessions")["notes"])
    app.run("ingest", RECORDED / "forked" / other)
    assert_expected(app.totals(), "forked")
    assert [row["output_tokens"] for row in app.sessions().values()] == [2148, 1348]
    assert "inherited" not in " ".join(app.json("sessions")["notes"])


def test_a_running_total_counts_once(app):
    first = usage(10, 1000, 5000, 100)
    app.drop(
        "a.json",
        result(1, 0.40, first),
        result(2, 0.45, usage(1, 1, 1, 1), usage(11, 1001, 5001, 101)),
    )
    assert app.totals()["cost_usd"] == 0.45


def test_a_total_that_restarted_from_zero_counts_whole(app):
    app.drop(
        "a.json",
        result(1, 0.40, usage(10, 1000, 5000, 100)),
        result(2, 0.45, usage(11, 1001, 5001, 101)),
    )
    assert app.totals()["cost_usd"] == 0.85


def test_a_crash_between_two_results_does_not_reset_the_running_total(app):
    crash = result(2, 0, usage(), modelUsage={}, subtype="error_during_execution")
    # The third run grew by more than its own loop: a subagent on the same model.
    third = result(3, 0.5, usage(5, output=5), usage(20, output=20))
    app.drop("a.json", result(1, 0.2, usage(10, output=10)), crash, third)
    assert (app.totals()["cost_usd"], app.totals()["input_tokens"]) == (0.5, 20)


@pytest.mark.parametrize("order", list(permutations(["transcript", "result"])))
def test_a_result_adds_only_what_its_transcript_lacks(app, order):
    main, helper = usage(100, output=10), usage(1000, output=100)
    models = {f"{SONNET}[1m]": model_usage(main, 0.00045), HAIKU: model_usage(helper, 0.0015)}
    files = {
        "transcript": assistant("m", main, seconds=60),
        "result": result(1, 0.00195, main, modelUsage=models),
    }
    for name in order:
        app.drop(f"{name}.json", files[name])
        session = app.sessions()["s1"]
    assert (session["cost_usd"], session["input_tokens"]) == (0.00195, 1100)
    assert (session["calls"], session["calls_complete"]) == (1, False)
    assert session["ended_at"] == at(60)


def test_a_result_with_only_a_cost_is_compared_in_dollars(app):
    app.drop("old.json", {"role": "system", "cost_usd": 0.5, "duration_ms": 9, "session_id": "s1"})
    assert app.totals()["cost_shares"]["other"] == 1
    app.drop("s1.jsonl", assistant("m", usage(100_000)))  # $0.30
    totals = app.totals()
    assert (totals["cost_usd"], totals["cost_shares"]["other"]) == (0.5, pytest.approx(0.4))


def test_a_success_that_failed_still_costs_money(app):
    message = assistant("e", usage(), model="<synthetic>")["message"]
    synthetic = {"type": "assistant", "session_id": "s1", "message": message}
    app.drop("a.jsonl", synthetic, result(1, 1.28, usage(10, output=5), is_error=True))
    totals = app.totals()
    assert (totals["cost_usd"], totals["calls"], totals["unpriced_tokens"]) == (1.28, 0, 0)
    with app.workspace().open() as db:
        assert db.value("select is_error from runs")


def test_a_guessed_cost_gives_way_to_the_list_price(app):
    used = usage(1_000_000)
    app.drop(
        "a.json", result(1, 9, used, modelUsage={SONNET: model_usage(used, 9, costBasis="unknown")})
    )
    assert app.totals()["cost_usd"] == 3


def test_two_call_sources_that_no_id_joins_do_not_add(app):
    app.drop("s1.jsonl", assistant(1, usage(2000)), assistant(2, usage(3000), seconds=9))
    app.drop("usage.csv", PLAIN_HEADER, plain_row(0, "s1", (2000, 0, 0, 0)))
    assert app.totals()["input_tokens"] == 5000


def test_one_spend_under_two_session_ids_is_pointed_out(app):
    app.drop("s1.jsonl", assistant(1, usage(2000)))
    app.drop("usage.csv", PLAIN_HEADER, plain_row(0, "mine", (2000, 0, 0, 0)))
    assert "mine and s1" in " ".join(app.json("sessions")["notes"])
