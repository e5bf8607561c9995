"""Providers' CSV exports: what each column means, and how exports combine into one bill."""

import json
from decimal import Decimal
from itertools import permutations

import pytest
from pytest import approx

from tests.tables import (
    CONSOLE_COST,
    CONSOLE_USAGE,
    CURSOR,
    OPENAI_COST,
    OPENAI_USAGE,
    OPENROUTER,
    console_cost,
    console_usage,
    cursor,
    october,
    openai_cost,
    openai_times,
    openai_usage,
    openrouter,
)

M = 1_000_000
BUCKETS = ("input", "cache_write", "cache_read", "output")


def bill(app, *files, by="day"):
    for file in files:
        name = f"{len(list(app.inbox.iterdir()))}.csv"
        app.drop(name, file.text() if hasattr(file, "text") else file)
    result = app.run("spend", "--by", by, "--json")
    report = json.loads(result.stdout)
    assert (report["basis"], result.stderr) == ("billed", "")
    return report["totals"], {row["key"]: row["cost_usd"] for row in report["rows"]}


def counts(totals):
    return tuple(totals[f"{bucket}_tokens"] for bucket in BUCKETS)


def inputs(days, tokens=M, **more):
    """A Console usage export of raw input alone, at $3 a million."""
    return CONSOLE_USAGE.of(*(console_usage(day, (tokens, 0, 0, 0), **more) for day in days))


def api_report(day, **result):
    bucket = {"starting_at": october(day).isoformat(), "ending_at": october(day + 1).isoformat()}
    return {"data": [bucket | {"results": [result]}], "has_more": False, "next_page": None}


def test_console_usage_is_estimated_at_the_rate_of_each_row(app):
    usage = CONSOLE_USAGE.of(
        console_usage(1, (M, M, M, M), long=M, searches=100),
        console_usage(2, (M, 0, 0, 0), kind="batch"),
        console_usage(3, (M, 0, 0, 0), model="claude-sonnet-4-5-20250929"),
        console_usage(4, (M, 0, 0, 0), model="claude-sonnet-4-5-20250929", window="200k - 1M"),
    )
    totals, days = bill(app, usage)
    assert counts(totals) == (4 * M, 2 * M, M, M)
    assert list(days.values()) == approx([3 + 3.75 + 6 + 0.30 + 15 + 1, 1.5, 3, 6])
    assert totals["estimated_usd"] == totals["cost_usd"]


def test_console_cost_rows_with_the_same_dimensions_are_separate_charges(app):
    search = console_cost(1, "1.00", "--", model="--")
    totals, _ = bill(app, CONSOLE_COST.of(console_cost(1, "1.50"), console_cost(1, "1.50"), search))
    assert (totals["cost_usd"], totals["total_tokens"]) == (4, 0)
    assert (totals["cost_shares"]["input"], totals["cost_shares"]["other"]) == (0.75, 0.25)


def test_openai_input_includes_the_cache_and_idle_buckets_are_no_fault(app):
    idle = [*openai_times(3), *[""] * 12]
    rows = openai_usage(1, 1000, 600, 80, writes=100), openai_usage(2, M, 0, 0, batch="True"), idle
    no_usage = OPENAI_USAGE.of(idle).without(*OPENAI_USAGE.names[4:])
    totals, days = bill(app, OPENAI_USAGE.of(*rows).text(count="{:.1f}".format), no_usage)
    assert (counts(totals), totals["calls"]) == ((300 + M, 100, 600, 80), 8)
    assert days["2026-10-02"] == 1.25 / 2


def test_openai_cost_is_in_dollars_however_long_its_decimals(app):
    costs = OPENAI_COST.of(
        openai_cost(1, "2.500000000000000000000000000000000000", "gpt-5-2025-08-07, output"),
        openai_cost(1, "0E-6176", "gpt-5-2025-08-07, cached input"),
        [*openai_times(2), *[""] * 8],
    )
    totals, models = bill(app, costs, by="model")
    assert (models, totals["cost_shares"]["output"]) == ({"gpt-5": 2.5}, 1)


def test_a_cost_in_another_currency_is_rejected(app):
    app.drop("a.csv", OPENAI_COST.of(openai_cost(1, "2.50", currency="eur")).text())
    assert '"amount_currency" is not usd' in app.run("files").stdout


def test_openai_times_that_a_spreadsheet_rounded_come_from_the_other_column(app):
    text = OPENAI_COST.of(openai_cost(1, "2.50")).text().replace(openai_times(1)[0], "1.79E+09")
    assert bill(app, text)[1] == {"2026-10-01": 2.5}


def test_openrouter_exports_merge_by_generation(app):
    a, b, c = (openrouter(1, name, "0.25", prompt=1000, reads=900) for name in "abc")
    older = OPENROUTER.of(a, b).without("user")
    totals, models = bill(app, older, OPENROUTER.of(c, b), by="model")
    assert (counts(totals), totals["calls"]) == ((300, 0, 2700, 300), 3)
    assert models == {"claude-sonnet-4-6": 0.75}


def test_openrouter_says_what_it_leaves_to_the_users_own_provider(app):
    row = openrouter(1, "a", "0.10")
    row[OPENROUTER.names.index("byok_usage_inference")] = Decimal("2.00")
    app.drop("a.csv", OPENROUTER.of(row).text())
    assert app.json("spend")["totals"]["cost_usd"] == 0.1
    assert "$2.00 more ran on your own" in " ".join(app.run("files").stdout.split())


def test_openrouter_times_that_excel_cut_to_minutes_come_from_the_id(app):
    text = OPENROUTER.of(openrouter(7, "a", "0.25")).text(time="%M:%S.0")
    assert bill(app, text)[1] == {"2026-10-07": 0.25}


@pytest.mark.parametrize(
    ("kind", "cost", "billed", "notional"),
    [
        ("On-Demand", "0.50", 0.5, 0),
        ("On-Demand", "0", 0, 0),
        ("On-Demand", "", 3, 0),  # unknown, so estimated
        ("Included", "0.50", 0, 0.5),
        ("Included", "Included", 0, 3),
        ("Errored, No Charge", "0.50", 0, 0),
        ("Aborted, Not Charged", "Free", 0, 0),
        ("User API Key", "-", 0, 0),
    ],
)
def test_cursor_bills_only_what_no_plan_includes(app, kind, cost, billed, notional):
    turn = cursor(october(1), kind, cost, (M, 0, 0, 0), model="claude-sonnet-4-6")
    totals, _ = bill(app, CURSOR.of(turn))
    assert (totals["cost_usd"], totals["notional_usd"]) == (billed, notional)


def test_cursor_counts_never_overlap_and_its_exports_merge(app):
    def turn(ms):
        return cursor(october(1).replace(microsecond=ms * 1000), "On-Demand", "1", (1, 20, 300, 4))

    personal, team = CURSOR.of(turn(1), turn(2)).without("User"), CURSOR.of(turn(2), turn(3))
    totals, users = bill(app, personal, team, by="user")
    assert counts(totals) == (3, 60, 900, 12)
    assert users == {"a@example.com": 2, None: 1}


def test_usage_and_cost_of_the_same_day_are_joined_not_added(app):
    costs = CONSOLE_COST.of(console_cost(1, "2.40"), console_cost(3, "1.00"))
    totals, days = bill(app, inputs([1, 2]), costs)
    assert list(days.values()) == [2.4, 3, 1]
    assert (totals["input_tokens"], totals["estimated_usd"]) == (2 * M, 3)


def test_a_cost_without_groups_is_shared_out_by_list_price_to_the_last_digit(app):
    usage = OPENAI_USAGE.of(openai_usage(1, M, 0, 0), openai_usage(1, 2 * M, 0, 0, key="key_b"))
    totals, keys = bill(app, usage, OPENAI_COST.of(openai_cost(1, "1.00")), by="key")
    assert totals["cost_usd"] == 1
    assert keys == approx({"key_a": 1 / 3, "key_b": 2 / 3})
    assert app.json("tail")["count"] == 2


@pytest.mark.parametrize("name", ["Claude Sonnet 4.6 (new)", "Claude Sonnet 4.6"])
def test_a_cost_whose_model_or_key_is_unclear_is_still_not_added_to_an_estimate(app, name):
    key = "agents" if "new" in name else "--"
    costs = CONSOLE_COST.of(
        console_cost(1, "2.40", key=key, model=name), console_cost(1, "1", key="b")
    )
    assert bill(app, inputs([1]), costs)[0]["cost_usd"] == 3.4


def test_web_searches_count_once_when_both_exports_show_them(app):
    costs = CONSOLE_COST.of(console_cost(1, "3.00"), console_cost(1, "1.00", "--", model="--"))
    assert bill(app, inputs([1], searches=100), costs)[0]["cost_usd"] == 4


def test_days_that_two_exports_share_count_once_in_any_order(new_app):
    early = inputs(range(1, 11)).without("api_key")
    late = CONSOLE_USAGE.of(
        *inputs(range(8, 16), M // 2, key="a").rows,
        *inputs(range(8, 16), M // 2, key="b").rows,
        *inputs([10], key="c").rows,  # the day was revised
    )
    for first, second in permutations([early, late]):
        bill(app := new_app(), first)
        totals, keys = bill(app, second, by="key")
        assert totals["input_tokens"] == 16 * M
        assert keys == {None: 7 * 3, "a": 8 * 1.5, "b": 8 * 1.5, "c": 3}


def test_an_export_filtered_to_one_key_replaces_only_that_key(app):
    whole = CONSOLE_USAGE.of(*inputs([1], key="a").rows, *inputs([1], key="b").rows)
    assert bill(app, whole, inputs([1], 2 * M, key="a"), by="key")[1] == {"a": 6, "b": 3}


def test_an_hourly_export_restates_a_daily_one(app):
    hourly = CONSOLE_USAGE.of(*(console_usage(1, (M, 0, 0, 0), hour=hour) for hour in (9, 10)))
    assert bill(app, hourly, inputs([1], 3 * M))[0]["input_tokens"] == 3 * M


def test_hourly_exports_of_different_hours_add_up(app):
    def hours(*chosen):
        return CONSOLE_USAGE.of(*(console_usage(1, (M, 0, 0, 0), hour=hour) for hour in chosen))

    assert bill(app, hours(8, 9, 10), hours(10, 11))[0]["input_tokens"] == 4 * M


def test_forgetting_the_larger_export_brings_back_the_smaller(app):
    assert bill(app, inputs([1]), inputs([1], 2 * M))[0]["cost_usd"] == 6
    app.run("forget", app.inbox / "1.csv")
    assert bill(app)[0]["cost_usd"] == 3


def test_the_console_and_the_admin_api_restate_each_other(app):
    used = {"uncached_input_tokens": 2 * M, "output_tokens": 0, "cache_read_input_tokens": 0}
    app.drop("usage.json", api_report(1, **used, model="claude-sonnet-4-6", api_key_id="apikey_01"))
    assert bill(app, inputs([1, 2]), by="key")[1] == {"apikey_01": 6, "agents": 3}
    # Keys' names and ids cannot be matched, so the cost finds its tokens by model.
    assert bill(app, CONSOLE_COST.of(console_cost(1, "5.00")))[0]["cost_usd"] == 5 + 3


def test_cents_from_the_api_join_tokens_from_the_console(app):
    app.drop("cost.json", api_report(1, amount="250", currency="USD", cost_type=None))
    assert bill(app, inputs([1]))[0]["cost_usd"] == 2.5


def test_providers_add_up(app):
    files = inputs([1]), OPENAI_COST.of(openai_cost(1, "2")), OPENROUTER.of(openrouter(1, "a", "1"))
    assert bill(app, *files)[0]["cost_usd"] == 3 + 2 + 1


def test_an_export_alone_gives_shares_a_trend_and_a_tail_by_key(app):
    rows = [console_usage(n, (0, 0, n * 9 * M, n * M), key=f"key-{n}") for n in (1, 2, 3, 4)]
    totals, days = bill(app, CONSOLE_USAGE.of(*rows))
    assert totals["token_shares"]["cache_read"] == 0.9
    assert list(days.values()) == approx([n * (9 * 0.30 + 15) for n in (1, 2, 3, 4)])
    tail = app.json("tail")
    assert [row["key"] for row in tail["rows"]] == ["key-4", "key-3", "key-2"]
    assert tail["top_share"] == approx(0.9)
    assert "3 of 4 keys make 90%" in app.run("tail").stdout


@pytest.mark.parametrize("kind", ["On-Demand", "Included"])
def test_a_teams_cursor_export_gives_a_tail_by_user(app, kind):
    rows = [cursor(october(1), kind, Decimal(n), (n, 0, 0, 0), f"user-{n}") for n in (1, 3)]
    bill(app, CURSOR.of(*rows))
    tail = app.json("tail", "--top", 1)
    assert (tail["rows"][0]["key"], tail["top_share"]) == ("user-3", 0.75)


def test_a_providers_days_are_not_cut_again_in_another_zone(app):
    bill(app, inputs([1]))
    assert app.json("spend", "--tz", "America/New_York")["rows"][0]["key"] == "2026-10-01"


def turns(*seconds):
    moments = (october(1, 9).replace(second=one, microsecond=123_000) for one in seconds)
    return CURSOR.of(*(cursor(at, "On-Demand", Decimal(1), (at.second, 0, 0, 0)) for at in moments))


@pytest.mark.parametrize("layout", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M"])
def test_a_cursor_turn_counts_once_beside_a_copy_whose_time_was_cut_short(app, layout):
    whole = turns(10, 20).text(time="%Y-%m-%dT%H:%M:%S.%fZ")
    totals, _ = bill(app, whole, turns(20, 30).text(time=layout))
    assert (totals["input_tokens"], totals["cost_usd"]) == (10 + 20 + 30, 3)


@pytest.mark.parametrize(
    ("first", "second", "cost"),
    [
        (turns(10, 20), turns(20, 30), 3),
        (inputs([1, 2]), inputs([2, 3], 2 * M), 3 + 6 + 6),
        (
            CONSOLE_COST.of(console_cost(1, "1.00"), console_cost(1, "1.00")),
            CONSOLE_COST.of(console_cost(1, "1.50"), console_cost(1, "4.00", key="other")),
            2 + 4,
        ),
    ],
)
def test_exports_joined_end_to_end_overlap_as_two_files_do(app, new_app, first, second, cost):
    assert bill(new_app(), first, second)[0]["cost_usd"] == cost
    assert bill(new_app(), first.text() + second.text())[0]["cost_usd"] == cost
    app.drop("all.csv", first.text())
    app.run("spend")
    app.drop("all.csv", second.text(), append=True)
    assert bill(app)[0]["cost_usd"] == cost


@pytest.mark.parametrize(
    "label",
    [{"model": "Daily total"}, {"model": "Claude Sonnet 4.6 Total"}, {"model": "", "key": "Total"}],
)
def test_a_subtotal_with_a_date_is_no_spend(app, label):
    rows = [console_cost(1, "3.00"), console_cost(1, "4.00", key="Total")]
    assert bill(app, CONSOLE_COST.of(*rows, console_cost(1, "7.00", **label)))[0]["cost_usd"] == 7


def test_a_row_that_a_download_cut_short_waits_for_its_end(app):
    start, middle, end = (
        CONSOLE_USAGE.of(console_usage(1, (0, 0, 0, 123_456))).text().partition(",123")
    )
    app.drop("a.csv", start + middle)
    assert "a.csv:2: it is cut short" in app.run("spend").stderr
    assert app.totals()["output_tokens"] == 0
    app.drop("a.csv", end, append=True)
    assert bill(app)[0]["output_tokens"] == 123_456


def test_openais_embeddings_export_adds_to_its_completions_export(app):
    usage = OPENAI_USAGE.of(openai_usage(1, 1000, 0, 0, model=""))
    assert bill(app, usage, usage.without("output_tokens"))[0]["input_tokens"] == 2000
