"""The figures that only the dashboard shows: search, series, projection and the period before."""

from datetime import UTC, date, datetime

import pytest
from pytest import approx

from tailspend.analytics.call_chart import POINTS, main_thread, spans
from tailspend.analytics.choices import choices, named_periods, unpriced_models
from tailspend.analytics.explain import explain
from tailspend.analytics.findings import Finding
from tailspend.analytics.groups import Ranking
from tailspend.analytics.overview import overview
from tailspend.analytics.previous import two_periods
from tailspend.analytics.projection import projection
from tailspend.analytics.rules import Rules
from tailspend.analytics.scope import Scope
from tailspend.analytics.search import search
from tailspend.analytics.series import PERIODS, series
from tailspend.dashboard.tail_page import _why
from tests.logs import PLAIN_HEADER, SONNET, START, assistant, plain_row, usage

DAY = 86_400
DOLLARS_15 = (0, 0, 0, 1_000_000)


@pytest.fixture
def ledger(app):
    """Loads lines of a plain table, and whatever else is in the inbox."""

    def opened(*rows):
        app.drop("usage.csv", PLAIN_HEADER, *rows)
        return app.workspace().caught_up()

    return opened


def test_search_needs_every_word_in_any_name_and_takes_them_literally(app, ledger):
    app.drop("a.jsonl", assistant(1, usage(10), session="alpha", cwd="/srv/Shop"))
    with ledger(plain_row(0, "beta"), plain_row(0, "100%_done", model="claude-haiku-4-5")) as db:

        def found(text):
            matches = search(db, Ranking(Scope(), "logged"), text)
            return sorted(session.session_id for session in matches.sessions)

        assert found("") == ["100%_done", "alpha", "beta"]
        assert found("SONNET") == ["alpha", "beta"]
        assert found(" shop  sonnet ") == ["alpha"]
        assert found("%") == ["100%_done"]
        assert found("shop haiku") == found("') or true --") == []


def test_search_counts_every_match_but_lists_one_page_dearest_first(ledger):
    with ledger(*(plain_row(0, f"s{n}", (n, 0, 0, 0)) for n in range(1, 8))) as db:
        matches = search(db, Ranking(Scope(), "logged"), "sonnet", limit=2, offset=2)
    assert (matches.count, [one.session_id for one in matches.sessions]) == (7, ["s5", "s4"])


@pytest.mark.parametrize("split", [(), ("session", ("a",)), ("session", ()), ("job", ())])
def test_a_series_keeps_empty_days_and_its_parts_make_the_total(ledger, split):
    rows = plain_row(0, "a", (1000, 2000, 3000, 400)), plain_row(2 * DAY, "b", DOLLARS_15)
    with ledger(*rows) as db:
        found = series(db, Scope(), "day", *split)
    assert found.periods == [date(2026, 10, day) for day in (5, 6, 7)]
    assert sum(one.cost_usd for one in found.slices) == approx(0.003 + 0.0075 + 0.0009 + 0.006 + 15)
    assert sum(one.tokens for one in found.slices) == 1_006_400


def test_a_long_series_holds_only_the_latest_periods(ledger):
    with ledger(plain_row(0), plain_row(400 * DAY, counts=DOLLARS_15)) as db:
        found = series(db, Scope(), "day")
    assert (found.is_cut, len(found.periods)) == (True, PERIODS)
    assert sum(one.cost_usd for one in found.slices) == 15


def test_the_month_goes_on_at_the_last_weeks_pace(ledger):
    with ledger(*(plain_row(day * DAY, counts=DOLLARS_15) for day in (-10, 0, 10, 12))) as db:
        month = projection(db, Scope(), "logged", datetime(2026, 10, 18, tzinfo=UTC))
    assert (month.month, month.spent_usd) == ("October", 45)
    assert month.projected_usd == approx(45 + 30 / 7 * 14)


def test_a_young_ledger_sets_its_pace_over_its_own_age(ledger):
    with ledger(plain_row(0, counts=DOLLARS_15)) as db:
        month = projection(db, Scope(), "logged", datetime(2026, 10, 7, 12, tzinfo=UTC))
    assert month.daily_usd == 15 / 2


def test_a_bill_that_lags_is_carried_on_from_its_last_day(app):
    days = (
        f"2026-10-{day:02},Claude Sonnet 4.6,Default,key,message,output,10\n"
        for day in range(1, 11)
    )
    app.drop(
        "cost.csv", "usage_date_utc,model,workspace,api_key,usage_type,token_type,cost_usd\n", *days
    )
    with app.workspace().caught_up() as db:
        month = projection(db, Scope(), "billed", datetime(2026, 10, 20, tzinfo=UTC))
    assert (month.spent_usd, month.projected_usd) == (100, approx(310))


def test_a_period_is_set_against_as_many_days_before_and_all_time_by_its_last_week(ledger):
    def days(scope):
        periods = two_periods(scope, overview(db, scope))
        return [(one.since.day, one.until.day) for one in (periods.previous, periods.current)]

    with ledger(plain_row(0), plain_row(15 * DAY)) as db:
        assert days(Scope()) == [(7, 13), (14, 20)]
        assert days(Scope(since=date(2026, 10, 19), until=date(2026, 10, 21))) == [
            (16, 18),
            (19, 21),
        ]


def test_last_month_crosses_the_year():
    assert named_periods(date(2027, 1, 4))["Last month"] == (date(2026, 12, 1), date(2026, 12, 31))


def test_an_unpriced_model_is_offered_last_and_listed_with_its_tokens(ledger):
    with ledger(plain_row(0, model="a-new-model"), plain_row(1)) as db:
        assert choices(db).models == [SONNET, "a-new-model"]
        assert unpriced_models(db) == [("a-new-model", 15)]


def test_a_long_session_is_drawn_in_few_points_that_keep_its_total_and_its_marks(app):
    def call(n):
        is_late = n == 500  # it comes after an hour's pause, and writes everything again
        used = usage(write=1000 if is_late or not n else 0, read=0 if is_late or not n else 1000)
        return assistant(n, used, seconds=n + 3600 * (n >= 500), tool=("Read", {"file": n}))

    app.drop("s1.jsonl", *map(call, range(1000)), assistant("sub", usage(9), agentId="a1"))
    with app.workspace().caught_up() as db:
        report = explain(db, "s1", Rules(), START)
    drawn = list(spans(main_thread(report.series)))
    assert len(drawn) <= POINTS
    assert drawn[-1].last_call == 1000
    assert drawn[-1].cumulative_usd == approx(report.session.cost_usd)
    assert [span.context_tokens for span in drawn] == approx([1000] * len(drawn))
    assert [(span.calls_before, span.last_call) for span in drawn if span.has_expiry] == [
        (498, 501)
    ]


def test_a_card_with_two_costs_says_that_they_overlap():
    idle = Finding("idle_wakes", "Idle.", 2.0)
    assert _why([Finding("slow_timer", "Slow.", 1.0), idle]) == "Slow. Idle. The two costs overlap."
    assert _why([Finding("timer", "Timed."), idle]) == "Timed. Idle."
