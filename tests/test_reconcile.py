"""Logged spend against the bill. A million input tokens of Sonnet cost $3."""

import pytest
from pytest import approx

from tests.logs import PLAIN_HEADER, SONNET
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
    openai_usage,
    openrouter,
)

M = 1_000_000


def log(app, *days, tokens=M, model=SONNET, hour=12, cost=""):
    rows = (f"{october(day, hour)},s1,{model},{tokens},0,0,0,{cost}\n" for day in days)
    app.drop(f"{model}-{days}.csv", PLAIN_HEADER.strip() + ",cost_usd\n", *rows)


def export_usage(app, tokens_by_day, key="agents", **more):
    rows = (console_usage(day, (n, 0, 0, 0), key, **more) for day, n in tokens_by_day.items())
    app.drop(f"usage-{key}.csv", CONSOLE_USAGE.of(*rows).text())


def export_cost(app, usd_by_day):
    app.drop(
        "cost.csv", CONSOLE_COST.of(*map(console_cost, usd_by_day, usd_by_day.values())).text()
    )


def reasons(app, *options):
    return [row["reason"] for row in app.json("reconcile", *options)["rows"]]


def test_calls_that_the_logs_lack_are_a_gap_and_the_two_are_never_added(app):
    log(app, 1, cost="8.50")
    export_cost(app, {1: "10.00"})
    report = app.json("reconcile")
    assert (report["logged_usd"], report["billed_usd"], report["gap_usd"]) == (8.5, 10, 1.5)
    assert (report["explained_share"], report["billed_tokens"]) == (0.85, None)
    assert [row["reason"] for row in report["rows"]] == ["unlogged"]
    assert "Known sessions explain 85% of the $10.00 billed" in app.run("reconcile").stdout
    assert app.totals()["cost_usd"] == 8.5
    assert "$10.00" in app.run("spend").stdout


def test_each_day_has_its_own_reason(app):
    log(app, 1, 2, 4, 5, 6, 7)
    export_usage(app, {2: M, 3: M, 4: 2 * M, 5: M // 2, 6: M // 2})
    report = app.json("reconcile")
    assert [(row["reason"], row["gap_tokens"]) for row in report["rows"]] == [
        *(("no_bill", None), ("match", 0), ("no_logs", M), ("unlogged", M)),
        *(("unbilled", -M // 2), ("partial_day", -M // 2), ("no_bill", None)),
    ]
    # The days without an export are in no total, and one day's excess explains no other's bill.
    assert (report["logged_usd"], report["billed_usd"], report["gap_usd"]) == (12, 15, 3)
    assert report["explained_share"] == approx((3 + 0 + 3 + 1.5 + 1.5) / 15)
    assert sum(total["gap_usd"] or 0 for total in report["reasons"]) == 3


def test_a_steady_discount_is_told_from_one_odd_price(app):
    log(app, 1, 2, 3, 4)
    export_usage(app, dict.fromkeys((1, 2, 3, 4), M))
    export_cost(app, {1: "2.40", 2: "2.41", 3: "2.40", 4: "1.00"})
    report = app.json("reconcile")
    assert [row["reason"] for row in report["rows"]] == ["discount"] * 3 + ["price"]
    assert "steadily 20% below" in report["notes"][0]
    assert report["explained_share"] == 1


def test_the_advised_multiplier_turns_a_discount_into_a_match(app):
    log(app, 1, 2, 3)
    export_cost(app, dict.fromkeys((1, 2, 3), "2.40"))
    assert reasons(app) == ["discount"] * 3
    app.configure(f'[prices."{SONNET}"]\nmultiplier = 0.8')
    assert reasons(app) == ["match"] * 3


def test_a_bill_rounded_to_cents_matches(app):
    log(app, 1, tokens=4_900)
    export_cost(app, {1: "0.01"})
    assert reasons(app) == ["match"]


def test_an_unpriced_model_is_compared_in_tokens_alone(app):
    log(app, 1, model="claude-sonnet-99")
    export_usage(app, {1: M}, model="claude-sonnet-99")
    report = app.json("reconcile")
    (row,) = report["rows"]
    assert (row["reason"], row["gap_tokens"], row["gap_usd"]) == ("unpriced", 0, None)
    assert report["unpriced_tokens"] == M


def test_searches_and_a_plans_usage_are_named(app):
    log(app, 1)
    costs = CONSOLE_COST.of(console_cost(1, "3.00"), console_cost(1, "1.00", "--", model="--"))
    app.drop("cost.csv", costs.text())
    app.drop("cursor.csv", CURSOR.of(cursor(october(1), "Included", "Included")).text())
    assert reasons(app) == ["match", "other_charges", "plan"]


def test_a_bill_without_models_is_set_against_the_whole_day(app):
    log(app, 1, model="gpt-5")
    log(app, 1, model="gpt-5-mini")
    app.drop("cost.csv", OPENAI_COST.of(openai_cost(1, "1.50")).text())
    (row,) = app.json("reconcile")["rows"]
    assert (row["model"], row["logged_usd"], row["reason"]) == (None, 1.25 + 0.25, "match")
    notes = app.json("reconcile", "--model", "mini")["notes"]
    assert "$1.50 of the bill names no model, and is left out." in notes


def test_a_cost_without_models_takes_them_from_the_usage_export(app):
    log(app, 1, model="gpt-5")
    app.drop("usage.csv", OPENAI_USAGE.of(openai_usage(1, M, 0, 0)).text())
    app.drop("cost.csv", OPENAI_COST.of(openai_cost(1, "1.25")).text())
    (row,) = app.json("reconcile")["rows"]
    assert (row["model"], row["gap_tokens"], row["reason"]) == ("gpt-5", 0, "match")


def test_calls_that_went_through_openrouter_meet_its_bill(app):
    log(app, 1)
    app.drop("activity.csv", OPENROUTER.of(openrouter(1, "a", "3.00", M, output=0)).text())
    (row,) = app.json("reconcile")["rows"]
    assert (row["provider"], row["reason"]) == ("openrouter", "match")


def test_days_are_utc_whatever_the_users_zone(app):
    app.configure('timezone = "Asia/Tokyo"')
    log(app, 1, hour=23)
    export_usage(app, {1: M})
    assert reasons(app, "--since", "2026-10-01", "--until", "2026-10-01") == ["match"]


@pytest.mark.parametrize("narrowing", [("--key", "agents"), ("--workspace", "Default")])
def test_the_bill_can_be_narrowed_to_what_the_agents_use(app, narrowing):
    log(app, 1)
    export_usage(app, {1: M})
    export_usage(app, {1: 9 * M}, "website", workspace="Shop")
    assert app.json("reconcile")["explained_share"] == 0.1
    assert app.json("reconcile", *narrowing)["explained_share"] == 1


def test_a_misspelt_key_is_an_error_that_lists_the_real_ones(app):
    export_usage(app, {1: M})
    stderr = app.run("reconcile", "--key", "agent'", exit_code=1).stderr
    assert "They name agents." in stderr


def test_a_limit_keeps_the_largest_gaps_in_the_order_of_their_days(app):
    log(app, 1, 2, 3)
    export_usage(app, {1: 3 * M, 2: 2 * M, 3: 4 * M})
    report = app.json("reconcile", "--limit", 2)
    assert [row["day"] for row in report["rows"]] == ["2026-10-01", "2026-10-03"]
    assert (report["count"], report["gap_usd"]) == (3, 18)
    assert len(app.run("reconcile", "--csv").stdout.splitlines()) == 1 + 3


def test_one_side_alone_says_what_is_missing(app, new_app):
    assert "No spend yet" in app.run("reconcile").stdout
    log(app, 1)
    assert "Load its usage or cost export" in app.json("reconcile")["headline"]
    export_usage(other := new_app(), {1: M})
    assert "No logs cover the $3.00 billed" in other.run("reconcile").stdout


def test_tokens_that_agree_do_not_explain_the_cost_of_a_key_that_the_usage_export_lacks(app):
    log(app, 1)
    export_usage(app, {1: M})
    costs = CONSOLE_COST.of(console_cost(1, "3.00"), console_cost(1, "1.00", key="other"))
    app.drop("cost.csv", costs.text())
    assert (app.json("reconcile")["explained_share"], reasons(app)) == (3 / 4, ["unlogged"])


def test_the_headline_gives_no_gap_beside_logs_without_a_price(app):
    log(app, 1, model="claude-unheard-of")
    export_cost(app, {1: "3.00"})
    assert app.json("reconcile")["headline"].endswith("of the $3.00 billed on 2026-10-01.")
