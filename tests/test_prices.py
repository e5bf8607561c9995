"""Rates are per million tokens: dated, tiered, and never guessed."""

import pytest

from tests.logs import SONNET, assistant, result, usage

MILLION = 1_000_000


def costs(app, *calls):
    """The cost of each (model, usage, timestamp), in sessions of their own."""
    lines = [
        assistant(n, used, session=str(n), model=model, **({"timestamp": when[0]} if when else {}))
        for n, (model, used, *when) in enumerate(calls)
    ]
    app.drop("a.jsonl", *lines)
    sessions = app.sessions()
    return [sessions[str(n)]["cost_usd"] for n in range(len(calls))]


def test_one_hour_writes_cost_twice_the_input_rate(app):
    split = {"ephemeral_5m_input_tokens": 60_000, "ephemeral_1h_input_tokens": 40_000}
    found = costs(
        app,
        ("claude-opus-4-7", usage(write=100_000, cache_creation=split)),
        ("claude-opus-4-7", usage(write=100_000)),
    )
    assert found == [0.775, 0.625]  # 60k × 6.25 + 40k × 10, and 100k × 6.25
    assert "priced as 5-minute writes" in " ".join(app.json("tail")["notes"])


def test_a_long_prompt_reprices_the_whole_call(app):
    found = costs(
        app, ("gpt-5.4", usage(10_000, 0, 265_000)), ("gpt-5.4", usage(7_000, 0, 265_000))
    )
    assert found == [0.1825, 0.08375]  # 10k × 5 + 265k × 0.5, and 7k × 2.5 + 265k × 0.25


def test_a_sum_cannot_prove_a_tier(app):
    app.drop("a.json", result(1, None, usage(5 * MILLION), model="claude-sonnet-4-5"))
    assert app.totals()["cost_usd"] == 15


def test_each_call_has_the_rate_of_its_own_instant(app):
    long = usage(MILLION)
    found = costs(
        app, (SONNET, long, "2026-03-12T23:59:59Z"), (SONNET, long, "2026-03-13T00:00:00Z")
    )
    assert found == [6, 3]


def test_only_the_call_that_was_fast_batched_or_regional_moves(app):
    def call(model, **settings):
        return model, usage(100_000, **settings)

    found = costs(
        app,
        call("claude-opus-4-8", speed="standard"),
        call("claude-opus-4-8", speed="fast"),
        call("claude-opus-4-7", speed="fast"),
        call("claude-opus-4-7", service_tier="batch"),
        call("claude-opus-4-7", service_tier="batch", inference_geo="us"),
        call("gpt-5.4", service_tier="priority"),
    )
    assert found == [0.5, 1, 3, 0.25, 0.275, 0.5]


def test_a_near_miss_is_unpriced_and_never_free(app):
    names = [
        "claude-sonnet-4-60",
        "claude-opus-4-7-mini",
        "claude-opus-9",
        "codex-auto-review",
        None,
    ]
    assert costs(app, *((name, usage(100)) for name in names), (SONNET, usage(1000))) == [
        None
    ] * 5 + [0.003]
    report = app.json("tail", "--top", "6")
    assert report["totals"]["unpriced_tokens"] == 500
    assert report["rows"][0]["model"] == SONNET
    assert "500 tokens are unpriced" in app.run("tail").stdout


def test_cloud_ids_are_the_same_model_and_regions_cost_more(app):
    arn = "arn:aws:bedrock:us-east-1:1:application-inference-profile/abc"
    names = [f"{region}anthropic.{SONNET}-v1:0" for region in ("global.", "us.", "")]
    calls = [(name, usage(100_000)) for name in [*names, f"{SONNET}@20260217", arn]]
    assert costs(app, *calls) == [0.3, 0.33, 0.33, 0.3, None]
    app.configure(f'[prices."{arn}"]\nlike = "{SONNET}"\nmultiplier = 1.1')
    assert costs(app, *calls)[-1] == 0.33
    assert [row["key"] for row in app.json("spend", "--by", "model")["rows"]] == [SONNET]


def test_an_override_reprices_history_and_outranks_a_stated_cost(app):
    app.drop("a.json", result(1, 9.5, usage(MILLION, output=MILLION), model=f"{SONNET}-20260217"))
    assert app.totals()["cost_usd"] == 9.5
    app.configure(f'[prices."{SONNET}"]\ninput = 1')
    assert app.totals()["cost_usd"] == 1 + 15
    app.configure("")
    assert app.totals()["cost_usd"] == 9.5


def test_a_stated_cost_is_split_in_proportion_to_list_rates(app):
    app.drop("a.json", result(1, 9, usage(MILLION, output=MILLION)))
    shares = app.totals()["cost_shares"]
    assert shares == pytest.approx(
        {"input": 3 / 18, "output": 15 / 18, "cache_read": 0, "cache_write": 0, "other": 0}
    )


def test_web_searches_are_a_cost_of_their_own(app):
    assert costs(app, (SONNET, usage(10_000, server_tool_use={"web_search_requests": 3}))) == [0.06]
    assert app.totals()["cost_shares"]["other"] == pytest.approx(0.5)


def test_an_override_of_an_unknown_model_must_price_its_output(app):
    app.configure("[prices.own]\ninput = 1\noutput = 2\n[prices.half]\ninput = 1")
    used = usage(MILLION, output=MILLION)
    assert costs(app, ("own", used), ("half", used)) == [3, None]
