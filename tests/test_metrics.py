"""Rereads, the tail, and spend by period."""

import json
import subprocess
import sys

import pytest

from benchmarks import simulate
from tests.logs import PLAIN_HEADER, assistant, plain_row, usage


def test_rereads_count_history_that_the_cache_had_lost(app):
    calls = {
        0: (10, 19_990, 0, 500),
        60: (10, 2_000, 19_990, 500),
        660: (10, 23_990, 0, 100),
        700: (10, 2_990, 5_000, 400),
    }
    app.drop("usage.csv", PLAIN_HEADER, *(plain_row(at, counts=row) for at, row in calls.items()))
    totals = app.totals()
    assert (totals["reread_tokens"], totals["total_tokens"]) == (20_000 + 22_000 + 5_000, 75_500)
    assert (totals["expired_tokens"], totals["expired_usd"]) == (22_000, 0.0759)
    assert totals["cost_usd"] == 0.2137545
    assert totals["token_shares"]["cache_read"] == pytest.approx(0.331, abs=5e-4)


def test_nothing_expires_where_the_lifetime_is_unknown(app):
    rows = [plain_row(at, counts=(10, 9000, 0, 1), model="gpt-5.4") for at in (0, 9000)]
    app.drop("usage.csv", PLAIN_HEADER, *rows)
    assert (app.totals()["reread_tokens"], app.totals()["expired_tokens"]) == (9010, 0)


def test_every_simulated_session_matches_its_truth(app, tmp_path):
    arguments = [tmp_path, "--mib", "12", "--bulk", "0.05", "--seed", "11"]
    subprocess.run([sys.executable, simulate.__file__, *arguments], check=True)
    app.run("ingest", tmp_path / "projects")
    truth = json.loads((tmp_path / "truth.json").read_text())["sessions"]
    found = app.sessions()
    assert found.keys() == truth.keys()
    assert {row["kind"] for row in truth.values()} == {"interactive", "scheduled", "resumed"}
    for name, true in truth.items():
        expected = {
            key: true[key]
            for key in ("calls", "expired_tokens", "idle_wakes", "subagents", "cost_usd")
        }
        expected |= {
            f"{key}_tokens": true[key] for key in ("input", "cache_read", "output", "reread")
        }
        expected["cache_write_tokens"] = true["cache_write_5m"] + true["cache_write_1h"]
        assert {key: found[name][key] for key in expected} == pytest.approx(expected, abs=1e-9)


def test_the_tail_of_ten_sessions(app):
    dollars = [60, 15, 9, 3, 3, 3, 3, 3, 3, 3]
    rows = [plain_row(0, f"s{n}", (0, 0, 0, size * 10**6 // 15)) for n, size in enumerate(dollars)]
    app.drop("usage.csv", PLAIN_HEADER, *rows)
    report = app.json("tail")
    assert report["top_share"] == pytest.approx(84 / 105)
    assert [row["key"] for row in report["rows"]] == ["s0", "s1", "s2"]
    assert [report[name] for name in ("mean", "median", "p90", "p99")] == [10.5, 3, 15, 60]
    differences = sum(abs(one - other) for one in dollars for other in dollars)
    assert report["gini"] == pytest.approx(differences / (2 * 10 * 105))
    assert report["pareto"][-1] == {"count": 10, "group_share": 1, "share": 1}
    assert app.run("tail").stdout.startswith("3 of 10 sessions make 80% of the $105.00 spent.")


def test_a_trivial_top_share_says_so(app):
    app.drop("usage.csv", PLAIN_HEADER, plain_row(0))
    assert app.json("tail")["is_trivial"]
    assert app.run("tail").stdout.startswith("With only 1 session")


def days(app, *args):
    return {row["key"]: row["calls"] for row in app.json("spend", *args)["rows"]}


def test_days_are_cut_in_the_readers_zone(app):
    # New York's 1 November 2026 has 25 hours, from 04:00 UTC.
    times = [
        "2026-11-01T03:30:00Z",
        "2026-11-01T04:00:00Z",
        "2026-11-02T04:59:59Z",
        "2026-11-02T05:00:00Z",
    ]
    app.drop("a.jsonl", *(assistant(when, usage(1), timestamp=when) for when in times))
    new_york = ("--tz", "America/New_York")
    assert days(app, *new_york) == {"2026-10-31": 1, "2026-11-01": 2, "2026-11-02": 1}
    assert days(app, *new_york, "--by", "month") == {"2026-10-01": 1, "2026-11-01": 3}
    assert days(app, *new_york, "--by", "week") == {"2026-10-26": 3, "2026-11-02": 1}
    assert days(app, *new_york, "--since", "2026-11-01", "--until", "2026-11-01") == {
        "2026-11-01": 2
    }
    assert days(app) == {"2026-11-01": 2, "2026-11-02": 2}


def test_a_zone_with_a_quarter_hour_offset_cuts_exactly(app):
    times = ["2026-10-05T18:14:59Z", "2026-10-05T18:15:00Z"]
    app.drop("a.jsonl", *(assistant(when, usage(1), timestamp=when) for when in times))
    app.configure('timezone = "Asia/Kathmandu"')
    assert days(app) == {"2026-10-05": 1, "2026-10-06": 1}


def test_a_zone_may_be_named_in_any_letter_case(app):
    app.configure('timezone = "asia/tokyo"')
    app.drop("a.csv", PLAIN_HEADER, plain_row(0).replace("Z", ""))
    assert app.sessions()["s1"]["started_at"] == "2026-10-05T03:00:00Z"
    assert app.json("spend", "--tz", "europe/berlin")["timezone"] == "Europe/Berlin"


def test_a_cost_that_leaves_out_unpriced_tokens_is_a_lower_bound(app):
    rows = [plain_row(0, counts=(10**6, 0, 0, 0)), plain_row(40 * 86_400, model="mystery")]
    app.drop("a.csv", PLAIN_HEADER, *rows)
    assert app.json("spend", "--by", "month")["headline"] == (
        "Logged usage cost at least $3.00 from 2026-10-05 to 2026-11-14. "
        "The dearest month, 2026-10, made 100% of it."
    )
