from dataclasses import replace
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tailspend.analytics.explain import explain
from tailspend.analytics.price_book import PriceBook
from tailspend.analytics.replay import Policy, replay
from tailspend.analytics.rules import Rules
from tailspend.analytics.threads import load_threads
from tests.agents import HAIKU, Agent, chat_script, steady_growth, timer_script
from tests.logs import PLAIN_HEADER, SONNET, START, assistant, plain_row, usage

LATER = START + timedelta(days=30)
SCRIPTS = {
    "chat": chat_script(1),
    "other-chat": chat_script(2),
    "fast-timer": timer_script(3, 240),
    "slow-timer": timer_script(4, 600),
    "half-hour": timer_script(5, 1800),
}
LIFETIMES = (300, 3600, None)
# What the replay is asked, and how the agent is set up to do the same.
CHANGES = {
    "cap": (Policy(cap_tokens=50_000), {"cap": 50_000}),
    "cap and note": (Policy(cap_tokens=45_000, note_tokens=1000), {"cap": 45_000, "note": 1000}),
    "5 minutes": (Policy(cache_lifetime_s=300), {"lifetime": 300}),
    "1 hour": (Policy(cache_lifetime_s=3600), {"lifetime": 3600}),
    "no idle": (Policy(skips_idle_wakes=True), {"skips_idle": True}),
    "fresh": (Policy(fresh_each_wake=True), {"is_fresh": True}),
    "smaller": (Policy(fixed_cut_tokens=8000), {"fixed": 12_000}),
    "model": (Policy(model=HAIKU), {"model": HAIKU}),
    "fresh, no idle": (
        Policy(fresh_each_wake=True, skips_idle_wakes=True, cache_lifetime_s=3600),
        {"is_fresh": True, "skips_idle": True, "lifetime": 3600},
    ),
    "together": (
        Policy(
            cap_tokens=40_000,
            cache_lifetime_s=3600,
            skips_idle_wakes=True,
            fixed_cut_tokens=5000,
            model=HAIKU,
        ),
        {"cap": 40_000, "lifetime": 3600, "skips_idle": True, "fixed": 15_000, "model": HAIKU},
    ),
}


@pytest.fixture(scope="module")
def ledger(new_app):
    app = new_app()
    app.drop("example.jsonl", *steady_growth(session="example"))
    app.drop("twice.jsonl", *steady_growth(200, session="twice"))
    for name, script in SCRIPTS.items():
        for lifetime in LIFETIMES:
            agent = Agent(session=f"{name}-{lifetime}", lifetime=lifetime).run(script)
            app.drop(f"{agent.session}.jsonl", *agent.lines)
    with app.workspace().caught_up() as db:
        yield db


@pytest.mark.parametrize(
    ("cap", "restarts", "cost"),
    [(150_000, 1, 3.703), (100_000, 2, 3.338), (60_000, 5, 3.348), (30_000, 47, 10.025)],
)
def test_restart_example(ledger, cap, restarts, cost):
    report = explain(ledger, "example", Rules(), LATER, Policy(cap_tokens=cap))
    assert report.session.cost_usd == approx(4.772, abs=0.0006)
    assert (len(report.chosen.restarts), report.chosen.cost_usd) == (
        restarts,
        approx(cost, abs=0.0006),
    )


def test_curve_has_its_best_cap_and_the_point_where_restarting_loses(ledger):
    def cost_at(cap):
        return explain(ledger, "example", Rules(), LATER, Policy(cap_tokens=cap)).chosen.cost_usd

    curve = explain(ledger, "example", Rules(), LATER).curve
    assert curve.best.cost_usd == min(point.cost_usd for point in curve.points) <= 3.338
    assert (
        cost_at(curve.loses_at_tokens) > curve.uncapped_usd > cost_at(curve.loses_at_tokens + 1000)
    )
    # Call n has a context of 18,000 + 2,000 n, and is made 30 (n - 1) seconds in.
    step = (curve.best.policy.cap_tokens - 18_000) // 2000 + 1
    first = curve.best.restarts[0]
    assert (first.step, first.at) == (step, START + timedelta(seconds=30 * (step - 1)))


def test_doubling_foretells_the_cost_of_twice_the_steps(ledger):
    growth = explain(ledger, "example", Rules(), LATER).growth
    assert growth.doubling_factor == approx(3.45, abs=0.005)
    twice = explain(ledger, "twice", Rules(), LATER).session.cost_usd
    assert growth.doubled_cost_usd == approx(twice, rel=0.001)


@pytest.mark.parametrize("change", CHANGES)
def test_replay_agrees_with_an_agent_that_really_runs_so(ledger, change):
    policy, setup = CHANGES[change]
    policy = replace(policy, note_tokens=policy.note_tokens or 5000)
    book = PriceBook(ledger)
    tariff = book.named(HAIKU, Rules(), 2 * 10**12) if policy.model else None
    threads = {thread.session_id: thread for thread in load_threads(ledger, book, "true")}
    for name, script in SCRIPTS.items():
        if "chat" in name and policy.fresh_each_wake:
            continue
        for lifetime in LIFETIMES:
            real = Agent(**{"lifetime": lifetime} | setup).run(script)
            outcome = replay(threads[f"{name}-{lifetime}"], policy, tariff)
            assert outcome.cost_usd == approx(real.cost), (name, lifetime)
            assert len(outcome.restarts) == real.restarts


SIZE = st.one_of(st.just(0), st.integers(1, 150_000))
MODELS = (SONNET, "claude-sonnet-4-5", "gpt-5", "deepseek-chat", "no-such-model")
CALL = st.tuples(
    st.sampled_from((1, 30, 299, 301, 600, 3599, 3601)),
    st.tuples(SIZE, SIZE, SIZE, st.integers(1, 900)),
    st.sampled_from(MODELS),
    st.sampled_from(("", "", "0", "0.37")),
    st.sampled_from((0, 0, 0.3, 1)),
)


@settings(max_examples=6)
@given(st.lists(st.lists(CALL, min_size=1, max_size=25), min_size=15, max_size=15))
def test_replay_without_a_change_returns_the_real_cost(new_app, sessions):
    rows = [PLAIN_HEADER.replace("\n", ",cost_usd,cache_write_1h_tokens\n")]
    for session, calls in enumerate(sessions):
        seconds = 0
        for gap, counts, model, stated, long_share in calls:
            row = plain_row(seconds := seconds + gap, f"s{session}", counts, model).strip()
            rows.append(f"{row},{stated},{int(counts[1] * long_share)}\n")
    app = new_app()
    app.drop("usage.csv", *rows)
    with app.workspace().caught_up() as db:
        threads = load_threads(db, PriceBook(db), "true")
        costs = dict(db.run("select session_id, sum(cost_usd) from usage group by 1").fetchall())
    assert len(threads) == len(sessions)
    for thread in threads:
        for policy in (Policy(), Policy(cap_tokens=10**9, note_tokens=5000)):
            assert replay(thread, policy).cost_usd == approx(float(costs[thread.session_id] or 0))


def test_a_compaction_in_an_idle_wake_up_still_happens_without_it(app):
    def wake(n, context, read, output):
        return assistant(n, usage(0, context - read, read, output), seconds=240 * n)

    lines = [wake(n, 100_000, 100_000 * bool(n), 300) for n in range(9)]
    app.drop("s.jsonl", *lines, wake(9, 30_000, 0, 10), wake(10, 30_500, 30_000, 300))
    chosen = app.json("explain", "s1", "--skip-idle")["chosen"]
    before = 100_000 * 3.75 + 8 * 100_000 * 0.3
    assert chosen["cost_usd"] == approx((before + 30_500 * 3.75 + 10 * 300 * 15) / 1e6)
