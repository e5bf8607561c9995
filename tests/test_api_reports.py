"""The providers' usage and cost APIs, as billed spend."""

import json

import pytest

from tests.logs import SONNET

DAY = 1_791_158_400  # 2026-10-05
TOKENS = {
    "uncached_input_tokens": 1_000_000,
    "cache_creation": {"ephemeral_5m_input_tokens": 60_000, "ephemeral_1h_input_tokens": 40_000},
    "cache_read_input_tokens": 2_000_000,
    "output_tokens": 10_000,
    "server_tool_use": {"web_search_requests": 0},
}
LIST_USD = 3 + 0.06 * 3.75 + 0.04 * 6 + 2 * 0.30 + 0.01 * 15
USER = {"type": "user_actor", "user_id": "user_01", "email_address": "dev@example.com"}


def page(*entries, more=False):
    return {"data": list(entries), "has_more": more, "next_page": "page_2" if more else None}


def period(day=5, days=1):
    return {
        "starting_at": f"2026-10-{day:02}T00:00:00Z",
        "ending_at": f"2026-10-{day + days:02}T00:00:00Z",
    }


def bucket(*results, day=5):
    return period(day) | {"results": list(results)}


def tokens(**more):
    return TOKENS | {"model": SONNET, "api_key_id": None, "workspace_id": None} | more


def cents(amount, **more):
    return {"amount": amount, "currency": "USD", "model": SONNET, "cost_type": None} | more


def claude_code(actor, customer="api"):
    counts = {"input": 100, "cache_creation": 20, "cache_read": 3, "output": 4}
    model = {
        "model": SONNET,
        "tokens": counts,
        "estimated_cost": {"amount": 250, "currency": "USD"},
    }
    return {
        "date": "2026-10-05T00:00:00Z",
        "actor": actor,
        "customer_type": customer,
        "model_breakdown": [model],
    }


def openai_page(*results):
    day = {"object": "bucket", "start_time": DAY, "end_time": DAY + 86_400, "results": results}
    return {"object": "page"} | page(day)


def completions(**more):
    return {
        "object": "organization.usage.completions.result",
        "model": "gpt-5.4-2026-03-05",
        "num_model_requests": 7,
        "input_tokens": 1000,
        "input_cached_tokens": 600,
        "input_cache_write_tokens": 100,
        "input_text_tokens": 300,
        "output_tokens": 80,
    } | more


def costs(value, **more):
    amount = {"value": value, "currency": "usd"}
    return {"object": "organization.costs.result", "amount": amount} | more


def billed(app, by="day"):
    report = app.json("spend", "--basis", "billed", "--by", by)
    return report["totals"] | {"rows": {row["key"]: row["cost_usd"] for row in report["rows"]}}


def buckets(totals):
    return [totals[f"{name}_tokens"] for name in ("input", "cache_write", "cache_read", "output")]


def problems(app):
    return " ".join(one["reason"] for row in app.json("files")["files"] for one in row["problems"])


SHAPES = {
    "buckets": lambda name, figures: bucket(figures | {"model": SONNET}),
    "by user": lambda name, figures: period() | figures | {"model": SONNET, "actor": USER},
    "in parts": lambda name, figures: period() | {"group": {"model": SONNET}, name: figures},
}


@pytest.mark.parametrize("shape", SHAPES)
def test_anthropic_usage_is_estimated_until_its_cost_in_cents_joins_it(app, shape):
    app.drop("usage.json", json.dumps(page(SHAPES[shape]("usage", TOKENS)), indent=2))
    assert buckets(billed(app)) == [1_000_000, 100_000, 2_000_000, 10_000]
    assert billed(app)["cost_usd"] == pytest.approx(LIST_USD)
    app.drop("cost.json", page(SHAPES[shape]("cost", {"amount": "250.5", "currency": "USD"})))
    totals = billed(app)
    assert (totals["rows"], totals["total_tokens"]) == ({"2026-10-05": 2.505}, 3_110_000)
    assert not problems(app)


def test_a_cost_report_alone_shows_what_the_money_paid_for(app):
    reads = cents("300", cost_type="tokens", token_type="cache_read_input_tokens")
    app.drop("cost.json", page(bucket(reads, cents("100", cost_type="web_search", model=None))))
    shares = billed(app)["cost_shares"]
    assert (shares["cache_read"], shares["other"]) == (0.75, 0.25)


def test_tiers_and_long_context_move_the_estimate(app):
    only = {"uncached_input_tokens": 1_000_000, "model": "claude-sonnet-4-5-20250929"}
    rows = only | {"service_tier": "batch"}, only | {"context_window": "200k-1M"}
    app.drop("usage.json", page(bucket(*rows)))
    assert billed(app)["cost_usd"] == 1.5 + 6


def test_two_groupings_of_one_day_and_the_consoles_export_do_not_add(app):
    app.drop("whole.json", page(bucket(tokens(), tokens())))
    app.drop("keys.json", page(bucket(tokens(api_key_id="a"), tokens(api_key_id="b"))))
    header = (
        "usage_date_utc,model_version,api_key,usage_input_tokens_no_cache,usage_output_tokens\n"
    )
    app.drop("console.csv", header, f"2026-10-05,{SONNET},nightly,2000000,20000\n")
    assert billed(app)["input_tokens"] == 2_000_000


def test_a_reply_with_more_pages_is_pointed_out_until_they_are_appended(app):
    def row(product, amount):
        return period() | {"group": {"product": product}, "cost": cents(amount)}

    app.drop("cost.json", page(row("chat", "100"), more=True))
    assert "more pages" in problems(app)
    assert "warning" in app.json("files")["headline"]
    app.drop("cost.json", page(row("claude_code", "50")), append=True)
    assert (billed(app)["cost_usd"], problems(app)) == (1.5, "")


def test_overlapping_replies_appended_to_one_file_count_each_day_once(app):
    app.drop("cost.json", page(bucket(cents("100")), bucket(cents("20"), day=6)))
    assert billed(app)["cost_usd"] == 1.2
    later = page(bucket(cents("30"), cents("40"), day=6), bucket(cents("5"), day=7))
    app.drop("cost.json", later, append=True)
    assert billed(app)["rows"] == {"2026-10-05": 1, "2026-10-06": 0.7, "2026-10-07": 0.05}
    assert "several replies" in problems(app)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("form", [lambda entry: page(entry, more=True), lambda entry: [entry]])
def test_a_request_that_is_repeated_without_reaching_a_last_page_counts_once(app, shape, form):
    app.drop("cost.json", *(form(SHAPES[shape]("cost", cents(n))) for n in ("100", "120")))
    assert billed(app)["cost_usd"] == 1.2


def test_hourly_and_daily_replies_in_one_file_do_not_add(app):
    hour = {"starting_at": "2026-10-05T03:00:00Z", "ending_at": "2026-10-05T04:00:00Z"}
    app.drop("usage.json", page(bucket(tokens()) | hour), page(bucket(tokens(), tokens())))
    assert billed(app)["input_tokens"] == 2_000_000


def test_only_the_data_of_a_reply_loads_too(app):
    app.drop("cost.json", [bucket(cents("100")), bucket(cents("20"), day=6)])
    assert billed(app)["cost_usd"] == 1.2


def test_claude_code_is_a_part_of_the_bill_and_a_subscription_is_not_charged(app):
    key = {"type": "api_actor", "api_key_name": "nightly"}
    subscriber = claude_code(USER, "subscription") | {"date": "2026-10-05"}
    app.drop("code.json", page(claude_code(key), subscriber))
    totals = billed(app, "user")
    assert (buckets(totals), totals["cost_usd"]) == ([200, 40, 6, 8], 2.5)
    assert totals["rows"]["dev@example.com"] == 0
    app.drop("usage.json", page(bucket(tokens())))
    assert billed(app)["input_tokens"] == 1_000_000


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        (period(days=20) | {"group": {}, "cost": cents("9")}, "bucket width of 1d"),
        (cents("9", actor=USER, starting_at=None), "bucket width of 1d"),
        (bucket(cents("9", currency="EUR")), "not in US dollars"),
        (bucket(cents("NaN")), "not a believable number"),
        (bucket(cents(None)), "no amount"),
    ],
)
def test_a_row_that_would_mislead_is_left_out_with_its_cause(app, entry, cause):
    app.drop("cost.json", page(entry, bucket(cents("100"), day=6)))
    assert billed(app)["cost_usd"] == 1
    assert cause in problems(app)


def test_rows_that_overlap_by_team_are_refused(app):
    path = app.drop("cost.json", page(bucket(cents("1"), cents("9", rbac_group_id="rbac_group_1"))))
    assert "rbac_group_id" in app.run("ingest", path, exit_code=1).stderr


@pytest.mark.parametrize("reply", [page(), page(bucket()), openai_page()])
def test_a_period_without_usage_is_no_fault(app, reply):
    app.drop("usage.json", reply)
    assert (app.json("files")["refused_files"], problems(app)) == (0, "")


def test_openai_usage_includes_the_cache_and_its_cost_in_dollars_joins_it(app):
    app.drop("usage.json", openai_page(completions()))
    assert (buckets(billed(app)), billed(app)["calls"]) == ([300, 100, 600, 80], 7)
    item = "gpt-5.4-2026-03-05, {}".format
    rows = costs(0.25, line_item=item("input")), costs("0.5", line_item=item("output"))
    app.drop("cost.json", openai_page(*rows, costs(2, line_item="web search tool calls")))
    totals = billed(app, "model")
    assert (totals["cost_usd"], totals["rows"]["gpt-5.4"]) == (2.75, 0.75)


def test_counts_may_be_written_as_floats(app):
    app.drop("usage.json", openai_page(completions(input_tokens=1000.0, num_model_requests=7.0)))
    assert (billed(app)["input_tokens"], billed(app)["calls"]) == (300, 7)


def test_an_openai_batch_is_half_price(app):
    plain = {"input_cached_tokens": 0, "input_cache_write_tokens": 0, "output_tokens": 0}
    app.drop("usage.json", openai_page(completions(batch=True, **plain)))
    assert billed(app)["cost_usd"] == 0.00125


def test_openai_reports_of_different_kinds_in_one_file_add(app):
    embeddings = {"object": "organization.usage.embeddings.result", "input_tokens": 50}
    images = {"object": "organization.usage.images.result", "images": 3}
    app.drop("usage.json", *map(openai_page, (completions(), embeddings, images)))
    assert billed(app)["input_tokens"] == 350
    assert "Load the cost report" in problems(app)


def test_priority_tier_is_estimated_beside_a_cost_report_which_leaves_it_out(app):
    app.drop("usage.json", page(bucket(tokens(), tokens(service_tier="priority"))))
    app.drop("cost.json", page(bucket(cents("400"))))
    totals = billed(app)
    assert (totals["cost_usd"], totals["estimated_usd"]) == pytest.approx((4 + LIST_USD, LIST_USD))


@pytest.mark.parametrize("key", ["ours", None])
def test_one_keys_usage_is_not_charged_with_the_whole_organisations_cost(app, key):
    app.drop("usage.json", page(bucket(tokens(api_key_id=key))))
    app.drop("cost.json", page(bucket(cents("6000"), cents("4000"))))
    totals = billed(app, "key")
    assert totals["cost_usd"] == pytest.approx(100)
    assert totals["rows"][key] == pytest.approx(LIST_USD if key else 100)
    assert totals["cost_shares"]["other"] == pytest.approx(1 - LIST_USD / 100)


@pytest.mark.parametrize("model", [None, "gpt-5.4"])
def test_openais_completions_and_embeddings_add_up_from_separate_files(app, model):
    embeddings = {"object": "organization.usage.embeddings.result", "input_tokens": 5000}
    app.drop("completions.json", openai_page(completions(model=model)))
    app.drop("embeddings.json", openai_page(embeddings))
    app.drop("again.json", openai_page(embeddings | {"model": "text-embedding-3-small"}))
    assert billed(app)["total_tokens"] == 1080 + 5000
