"""Limits over the ledger and live calls together: standings, the budget verdict and the state."""

import json
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tailspend.ledger.seen import forget
from tailspend.limits import hook, state
from tailspend.limits.budget import budget
from tailspend.limits.standings import standings
from tailspend.limits.state import publish
from tailspend.limits.stops import stops
from tailspend.limits.store import open_store
from tests.guarding import DAY, Session, limit
from tests.logs import PLAIN_HEADER, START, at, plain_row, result, usage

RECORDED = Path(__file__).with_name("recorded")
EVERYTHING = (
    'scope = "all"; per = "total"; max_usd = 1000; max_calls = 1000; max_tokens = 10_000_000_000'
)


@pytest.fixture(autouse=True, scope="module")
def _no_background_loads_and_no_real_clock():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hook, "catch_up_in_background", lambda *_: None)
        # By the real clock, a load may find these calls old enough to drop.
        patch.setattr(state, "publish", lambda *given: publish(*given[:-1], START))
        yield


def ask(app, question, now=START, **who):
    workspace = app.workspace()
    with workspace.caught_up() as db:
        return question(db, app.home, workspace.settings, now, **who)


def used(app, now=START):
    return {one.measure: one.used for one in ask(app, standings, now)}


def in_ledger(app):
    totals = app.totals()
    usd = pytest.approx(totals["cost_usd"], abs=1e-7)
    return {"usd": usd, "calls": totals["calls"], "tokens": totals["total_tokens"]}


@pytest.mark.parametrize("case", ["resumed", "forked", "subagent", "stream", "budget_stop"])
def test_the_hook_alone_and_with_any_view_in_the_ledger_gives_the_true_total(app, case):
    limit(app, EVERYTHING + "; max_subagents = 9")
    for path in (RECORDED / case).glob("projects/*/*.jsonl"):
        Session(app, path.parent, path.stem).hook("Stop")
    live = used(app)
    for view in ("results", "projects"):
        app.run("ingest", RECORDED / case / view)
        if case != "forked" or view == "projects":
            assert used(app) == pytest.approx(live)
    assert live.pop("subagents") == (case in ("subagent", "stream"))
    assert live == in_ledger(app)


MODELS = ["claude-sonnet-4-5", "claude-opus-4-6", "us.anthropic.claude-haiku-4-5-20251001-v1:0"]
COUNT = st.integers(0, 150_000)
CALLS = st.fixed_dictionaries(
    {
        "model": st.sampled_from(MODELS),
        "agent": st.sampled_from([None, "a1"]),
        "used": st.builds(
            usage,
            *[COUNT] * 4,
            speed=st.sampled_from(["standard", "fast"]),
            cache_creation=st.fixed_dictionaries({"ephemeral_1h_input_tokens": COUNT}),
            server_tool_use=st.fixed_dictionaries({"web_search_requests": st.integers(0, 2)}),
        ),
    }
)


@given(st.lists(CALLS | st.sampled_from(["hook", "load", "next day"]), max_size=8), CALLS)
def test_live_counts_equal_the_ledgers_however_hooks_and_loads_interleave(new_app, steps, last):
    app = new_app()
    limit(app, EVERYTHING, first='timezone = "UTC"')
    session = Session(app, app.inbox)
    for step in [*steps, last, {}, "hook"]:
        if step == "hook":
            session.hook("Stop")
        elif step == "load":
            used(app)
        elif step == "next day":
            session.seconds += DAY
        else:
            session.call(**step)
    workspace = app.workspace()
    with workspace.open() as db:
        live = {one.measure: one.used for one in standings(db, app.home, workspace.settings, START)}
    assert live == in_ledger(app) == used(app)


def test_spend_from_any_file_leaves_less_for_the_hook(app, tmp_path):
    limit(app, 'scope = "all"; per = "day"; max_usd = 0.24')
    rows = [plain_row(seconds, "gateway", (10_000, 0, 0, 2000)) for seconds in (-DAY, 0)]
    app.drop("usage.csv", PLAIN_HEADER, *rows)
    app.drop(
        "job/run.json", result(1, 0.06, usage(10_000, output=2000), session="x", timestamp=at())
    )
    app.totals()
    assert Session(app, tmp_path).run() == 2


def test_a_result_booked_the_day_after_its_calls_counts_once(app, tmp_path):
    limit(app, 'scope = "all"; per = "day"; max_usd = 1')
    Session(app, tmp_path).run(2)
    app.drop("run.json", result(1, 0.18, usage(30_000, output=6000), timestamp=at(DAY)))
    assert [used(app, START + timedelta(days))["usd"] for days in (0, 1)] == [0.12, 0.06]


def test_history_that_a_fork_copies_unmarked_counts_once(app):
    limit(app, EVERYTHING, 'scope = "session"; name = "fork"; max_calls = 3')
    (parent := Session(app, app.inbox, "parent")).call(3)
    fork = Session(app, app.inbox, "fork", seconds=100)
    fork.write(parent.path.read_bytes().replace(b'"parent"', b'"fork"'))
    fork.call()
    fork.hook("Stop")
    calls = {one.label: one.used for one in ask(app, standings) if one.measure == "calls"}
    assert calls == {"All spend, in total": 4, "Session fork": 1}
    assert fork.run() == 2


def test_forgotten_spend_no_longer_counts(app):
    limit(app, EVERYTHING)
    path = app.drop("usage.csv", PLAIN_HEADER, plain_row(0))
    assert used(app)["calls"] == 1
    with app.workspace().open() as db:
        forget(db, str(path))
    assert used(app)["calls"] == 0


def test_forgetting_reaches_the_hook_at_once(app, tmp_path):
    limit(app, 'scope = "all"; per = "total"; max_calls = 1')
    path = app.drop("usage.csv", PLAIN_HEADER, plain_row(0, "other"))
    app.totals()
    assert Session(app, tmp_path).prompt()
    app.run("forget", path)
    assert not Session(app, tmp_path).prompt()


def test_a_new_price_reaches_the_hook_before_the_next_load(app):
    rule = 'scope = "session"; max_usd = 1'
    limit(app, rule)
    session = Session(app, app.inbox)
    assert session.run(model="acme-1") == 1
    app.totals()
    limit(app, rule, first='[prices."acme-1"]\nlike = "claude-sonnet-4-6"')
    assert not session.prompt()
    assert used(app) == {"usd": 0.06}


def test_standings_list_each_holder_fullest_first(app):
    limit(
        app,
        'scope = "session"; max_calls = 4',
        'scope = "job"; name = "nightly"; per = "week"; max_usd = 5',
        'scope = "all"; per = "run"; max_usd = 5',
    )
    Session(app, app.inbox, "s1").call(1)
    Session(app, app.inbox, "s2").call(4)
    Session(app, app.inbox, "over", seconds=-9 * DAY).call(4)
    assert [(one.label, one.text, one.share, one.is_spent) for one in ask(app, standings)] == [
        ("Session s2", "4 of 4 calls", 1, True),
        ("Session s1", "1 of 4 calls", 0.25, False),
        ("Job nightly, per week", "$0.00 of $5.00", 0, False),
    ]


def test_the_budget_verdict_is_the_hooks(app, tmp_path):
    limit(app, 'scope = "session"; max_usd = 0.12', 'scope = "project"; per = "day"; max_usd = 0.2')
    session = Session(app, tmp_path)
    session.run()
    verdict = ask(app, budget, session="s1")
    assert (verdict.allowed, verdict.left_usd) == (False, 0)
    assert stops(app.home)[0].text.endswith(verdict.reason)
    assert ask(app, budget).left_usd == 0.12
    assert ask(app, budget, project="/srv/agent").left_usd == 0.08


def test_the_budget_takes_names_as_reports_show_them(app):
    limit(app, 'scope = "session"; max_calls = 1', 'scope = "project"; per = "day"; max_calls = 1')
    Session(app, app.inbox, "98f66ae9-1111-2222-3333-444444444444").call()
    for who in ({"session": "98f66ae9"}, {"project": "agent"}, {"project": "/srv/agent/"}):
        assert not ask(app, budget, **who).allowed
    for who in ({"session": "98"}, {"project": "gent"}, {"project": "/home/agent"}):
        assert ask(app, budget, **who).allowed


def test_a_past_storm_does_not_refuse_a_gateway(app, tmp_path):
    limit(app, 'scope = "session"; max_errors = 2')
    session = Session(app, tmp_path)
    session.fail(2)
    session.hook("Stop")
    assert ask(app, budget, session="s1").allowed


def test_old_calls_are_dropped_from_the_state_file_but_still_count(app, tmp_path):
    limit(app, 'scope = "session"; max_calls = 3')
    sessions = [Session(app, app.inbox, "loaded"), Session(app, tmp_path, "only live")]
    assert [session.run(2) for session in sessions] == [2, 2]
    ask(app, publish, START + timedelta(days=36))
    with open_store(app.home) as store:
        assert store.execute("select distinct session_id from calls").fetchall() == [("only live",)]
    assert [session.run() for session in sessions] == [1, 1]


def test_a_load_without_limits_imports_none_of_their_code(app):
    script = """
import json, sys
from tailspend.home import Home
from tailspend.workspace import Workspace
with Workspace(Home.from_environment()).caught_up():
    print(json.dumps([name for name in sys.modules if name.startswith("tailspend.limits.")]))
"""
    printed = subprocess.check_output([sys.executable, "-c", script])
    assert json.loads(printed) == ["tailspend.limits.options"]
