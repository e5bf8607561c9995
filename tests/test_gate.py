"""The hook: what it counts, when it stops a run, and what it says."""

import json
import shlex
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from tailspend.limits import catch_up, hook
from tailspend.limits.stops import stops
from tailspend.limits.store import state_path
from tests.conftest import encoded
from tests.guarding import CALL, DAY, Session, limit
from tests.logs import START, usage

RECORDED = Path(__file__).with_name("recorded")
SESSION = 'scope = "session";'


@pytest.fixture
def new(app, tmp_path, monkeypatch):
    """Makes sessions whose spend only the hook sees."""
    monkeypatch.setattr(hook, "catch_up_in_background", lambda *_: None)
    return lambda *args, **more: Session(app, tmp_path, *args, **more)


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("max_usd = 0.18", "$0.18 of $0.18. To go on, raise max_usd"),
        ("max_usd = 0.121", "$0.18 of $0.12. To go on, raise max_usd"),
        ("max_calls = 3", "3 of 3 calls. To go on, raise max_calls"),
        ("max_tokens = 30_000", "36k of 30k tokens. To go on, raise max_tokens"),
    ],
)
def test_a_session_stops_at_its_budget_and_is_refused_when_resumed(app, new, rule, text):
    limit(app, SESSION + rule)
    session = new()
    assert [session.run(2), session.run(), session.run()] == [2, 1, 0]
    said = f"Stopped session s1. Session s1: {text} in tailspend.toml or start a new session."
    assert session.stop == f"tailspend: {said}".replace("tailspend.toml", str(app.home.settings))
    assert [stop.text for stop in stops(app.home)] == [said]
    assert new("s2").run() == 3


def test_raising_the_limit_lets_a_session_go_on(app, new):
    limit(app, SESSION + "max_calls = 2")
    session = new()
    assert session.run() == 2
    limit(app, SESSION + "max_calls = 5")
    assert session.run() == 3


def test_a_budget_of_nothing_allows_no_call(app, new):
    limit(app, SESSION + "max_usd = 0")
    assert new().run() == 0


@pytest.mark.parametrize(
    ("scope", "stranger", "strangers_calls"),
    [
        ("job", "TAILSPEND_JOB", 3),
        ("user", "TAILSPEND_USER", 3),
        ("project", "", 3),
        ("all", "", 0),
    ],
)
def test_sessions_of_one_holder_share_its_budget(
    app, new, monkeypatch, scope, stranger, strangers_calls
):
    limit(app, f'scope = "{scope}"; per = "day"; max_calls = 3')
    monkeypatch.setenv("TAILSPEND_JOB", "nightly")
    assert [new("s1").run(2), new("s2").run(), new("s3").run()] == [2, 1, 0]
    if stranger:
        monkeypatch.setenv(stranger, "other")
    assert new("s4", cwd="/srv/agent" if stranger else "/srv/other").run() == strangers_calls


def test_a_job_limit_leaves_sessions_without_a_job_alone(app, new):
    limit(app, 'scope = "job"; per = "day"; max_calls = 1')
    assert new().run(3) == 3


def test_a_job_cannot_spend_freely_in_another_jobs_session(app, new, monkeypatch):
    limit(app, 'scope = "job"; name = "second"; per = "day"; max_calls = 3')
    monkeypatch.setenv("TAILSPEND_JOB", "first")
    session = new()
    assert session.run(1) == 1
    monkeypatch.setenv("TAILSPEND_JOB", "second")
    assert session.run() == 2


def test_a_named_limit_holds_only_that_one(app, new):
    limit(app, 'scope = "project"; name = "api"; per = "total"; max_calls = 2')
    assert new("s1", "/srv/api").run() == 2
    assert new("s2", "/home/api").run() == 0
    assert new("s3", "/srv/my-api").run(3) == 3


def test_a_project_can_be_named_from_the_home_folder(app, new):
    limit(app, 'scope = "project"; name = "~/api/"; per = "total"; max_calls = 2')
    assert new(cwd=str(Path.home() / "api")).run() == 2


def test_a_model_limit_counts_and_stops_only_that_model(app, new):
    limit(app, 'scope = "model"; name = "Opus"; per = "day"; max_calls = 2')
    session = new()
    assert session.run(3) == 3
    assert session.run(model="claude-opus-4-6") == 2
    assert "Model Opus, per day: 2 of 2 calls" in session.stop
    assert session.run() == 0
    other = new("s2")
    assert other.run(3) == 3
    assert other.batch(model="claude-opus-4-7[1m]")


@pytest.mark.parametrize(
    ("per", "last_day", "resets_on"),
    [("day", 0, "2026-10-06"), ("week", 6, "2026-10-12"), ("month", 26, "2026-11-01")],
)
def test_a_budget_returns_with_the_next_period(app, new, per, last_day, resets_on):
    limit(app, f'scope = "all"; per = "{per}"; max_calls = 2')
    assert new("s1").run() == 2
    late = new("s2", seconds=last_day * DAY + 43_000)
    assert late.run() == 0
    assert late.stop.endswith(f"or wait until {resets_on}.")
    assert late.seconds < last_day * DAY + 43_200  # midnight
    late.seconds += 200
    assert late.run() == 2
    assert len(stops(app.home)) == 2


def test_a_total_never_returns(app, new):
    limit(app, 'scope = "all"; per = "total"; max_calls = 2')
    assert [new("s1").run(), new("s2", seconds=400 * DAY).run()] == [2, 0]


def test_days_are_cut_in_the_users_zone(app, new):
    limit(app, 'scope = "all"; per = "day"; max_calls = 2', first='timezone = "Asia/Tokyo"')
    assert new("s1").run() == 2  # at 21:00 in Tokyo
    assert new("s2", seconds=3 * 3600 - 60).run() == 0
    assert new("s3", seconds=3 * 3600).run() == 2


@pytest.mark.parametrize("scope", ["session", "project", "user", "model", "all"])
def test_a_budget_per_run_starts_afresh_with_each_prompt(app, new, scope):
    limit(app, f'scope = "{scope}"; per = "run"; max_usd = 0.12')
    session = new()
    assert [session.run(), session.run()] == [2, 2]
    assert len(stops(app.home)) == 2


def test_news_of_a_background_task_does_not_start_a_new_run(app, new):
    limit(app, SESSION + 'per = "run"; max_calls = 2')
    session = new()
    assert session.run() == 2
    assert session.prompt("<task-notification>\n<task-id>a1</task-id>")


def test_the_sessions_of_one_wrapped_run_share_its_budget(app, new, monkeypatch):
    limit(app, 'scope = "job"; per = "run"; max_calls = 3')
    monkeypatch.setenv("TAILSPEND_JOB", "nightly")
    monkeypatch.setenv("TAILSPEND_RUN_STARTED_MS", str(int(START.timestamp() * 1000)))
    assert [new("s1").run(2), new("s2").run()] == [2, 1]


def test_subagents_spend_their_sessions_budget(app, new):
    limit(app, SESSION + "max_usd = 0.24")
    session = new()
    assert session.run(1) == 1
    session.call(2, agent="a1")
    assert not session.batch(agent_id="a1")
    deep = session.path.with_suffix("") / "subagents/workflows/w1/agent-a2.jsonl"
    deep.parent.mkdir(parents=True)
    deep.write_bytes(encoded(session.line("a2")))
    assert session.batch(agent_id="a1") == session.batch() is not None


def test_one_subagent_too_many_is_denied_even_if_all_start_at_once(app, new):
    limit(app, SESSION + "max_subagents = 3")
    session = new()
    session.run(1)
    assert session.hook("PreToolUse", tool_name="Agent") == {}
    session.call(2, agent="a1")
    *allowed, denied = [session.hook("PreToolUse", tool_name="Agent") for _ in range(3)]
    assert allowed == [{}, {}]
    assert "4 of 3 subagents" in denied["stopReason"]
    assert denied["hookSpecificOutput"]["permissionDecision"] == "deny"
    session.call(agent="a2")
    session.call(agent="a3")
    assert session.run(2) == 2  # it can work on, but start no more
    assert session.hook("PreToolUse", tool_name="Task")["continue"] is False


def test_a_loop_stops_the_run_and_a_new_prompt_goes_on(app, new):
    limit(app, SESSION + "max_repeats = 3")
    session, same = new(), ("Bash", {"command": "ls"})
    assert session.run(5) == 5
    assert session.run(tool=same) == 3
    assert "A loop: Bash was called with the same input 3 times running" in session.stop
    assert session.run(tool=same) == 3
    assert session.run(5, tool=None) == 5


def test_a_loop_in_a_subagent_stops_its_parent_too(app, new):
    limit(app, SESSION + "max_repeats = 2")
    session = new()
    session.run(1)
    for agent in ("a1", "a2"):
        session.call(agent=agent, tool=("Read", {}))
        assert not session.batch(agent_id=agent)
    session.call(agent="a1", tool=("Read", {}))
    assert "A loop" in session.batch(agent_id="a1")
    assert "A loop" in session.batch()


def test_a_retry_storm_stops_a_session_once(app, new):
    limit(app, SESSION + "max_errors = 3")
    session = new()
    for _ in range(2):
        session.fail(2)
        assert session.run(1) == 1
    session.fail(3)
    assert "A retry storm: 3 API errors running" in session.prompt()
    assert session.run(2) == 2
    assert not session.stop


def test_an_unpriced_model_stops_its_session_until_it_has_a_price(app, new):
    limit(app, SESSION + "max_usd = 0.1")
    session = new()
    assert session.run(model="acme-1") == 1
    assert "acme-1 has no price" in session.stop
    limit(app, SESSION + "max_usd = 0.1", first='[prices."acme-1"]\ninput = 1\noutput = 5')
    assert session.run(model="acme-1") == 4  # and the first, at $0.02 each


def test_unpriced_spend_that_is_allowed_or_anothers_gets_a_warning(app, new):
    limit(app, 'scope = "all"; per = "day"; max_usd = 1; allow_unpriced = true')
    assert new("s1").run(2, model="acme-1") == 2
    limit(app, 'scope = "all"; per = "day"; max_usd = 1')
    said = new("s2").hook("UserPromptSubmit")
    assert list(said) == ["systemMessage"]
    assert "plus 24k unpriced tokens" in said["systemMessage"]


def test_a_call_counts_once_however_it_is_written(app, new):
    limit(app, SESSION + "max_tokens = 36_001")
    session = new()
    line = session.line(used=CALL | {"output_tokens": 1})
    whole = encoded(line | {"message": line["message"] | {"usage": CALL}})
    for part in (line, whole[:99], whole[99:], whole, "not JSON\n", session.line()):
        session.write(part)
        assert not session.batch()
    session.path.write_bytes(encoded(session.line(), whole))  # rewritten, with one call lost
    assert not session.batch()
    session.call(used=usage(input=1))
    assert session.batch()


def test_the_end_of_a_turn_is_counted_but_stopped_only_if_a_hook_prolongs_it(app, new):
    limit(app, 'scope = "all"; per = "day"; max_calls = 1')
    session = new()
    session.call()
    assert session.hook("Stop") == session.hook("SessionEnd") == {}
    assert stops(app.home) == []
    assert new("s2").prompt()
    assert session.hook("Stop", stop_hook_active=True)["continue"] is False


def test_a_run_without_a_transcript_is_stopped(app, new):
    limit(app, SESSION + "max_usd = 20")
    session = new()
    assert [session.prompt(), session.batch()] == [None, None]
    assert "no transcript" in session.batch()


@pytest.mark.parametrize(
    "settings",
    [
        b'[[limits]]\nscope = "session"\nmax_usd = twenty',
        b'[[limits]]\nscope = "session"\nmax_dollars = 20',
        b'[[Limit]]\nscope = "session"',
        b'[[limits]]\nscope = "job"\nmax_usd = 20',
        b'[[limits]]\nscope = "session"\nmax_usd = -1',
        b'timezone = "Mars"\n[[limits]]\nscope = "session"\nmax_usd = 20',
        '[[limits]]\nscope = "session"\nmax_usd = 20'.encode("utf-16"),
    ],
)
def test_unreadable_limits_stop_the_run_and_say_why(app, new, settings):
    app.home.settings.write_bytes(settings)
    session = new()
    assert f"The limits cannot be checked: {app.home.settings}: " in session.prompt()
    assert session.batch()
    assert session.hook("Stop") == {}
    assert len(stops(app.home)) == 1


@pytest.mark.parametrize("settings", ["", "colour = 1\n# [[limits]]\n# max_usd = 1"])
def test_without_limits_the_hook_does_nothing(app, settings):
    app.configure(settings)
    for line in [*(RECORDED / "hook_inputs.jsonl").read_text().splitlines(), "nonsense"]:
        assert app.run("gate", input=line).output == ""
    assert not state_path(app.home).exists()


def test_recorded_events_pass_and_anything_else_stops(app):
    limit(app, SESSION + "max_usd = 20")
    for line in (RECORDED / "hook_inputs.jsonl").read_text().splitlines():
        assert app.run("gate", input=line.replace("xxxx", "\\ud83d")).output == ""
    for wrong in ("", "[]", '{"session_id": 1}'):
        assert "not a Claude Code hook event" in app.run("gate", input=wrong).stdout


def test_a_damaged_state_file_stops_the_run_until_it_is_deleted(app, new):
    limit(app, SESSION + "max_calls = 3")
    session = new()
    session.run(2)
    state_path(app.home).write_bytes(b"damaged" * 1000)
    assert "Delete it" in session.prompt()
    state_path(app.home).unlink()
    assert session.run() == 1


def test_the_state_file_holds_no_text(app, new):
    limit(app, SESSION + "max_repeats = 2")
    assert new().run(tool=("Bash", {"command": "SECRET"})) == 2
    with closing(sqlite3.connect(state_path(app.home))) as store:
        dump = "".join(store.iterdump())
    assert "SECRET" not in dump
    assert b"SECRET".hex().upper() not in dump


def test_spend_that_no_load_and_no_hook_has_seen_still_counts(app, tmp_path, monkeypatch):
    monkeypatch.setattr(catch_up, "FIRST_WAIT_SECONDS", 120)
    Session(app, Path.home() / ".claude/projects/-srv-agent", "earlier").call(2)
    limit(app, 'scope = "all"; per = "total"; max_calls = 2')
    assert "2 of 2 calls" in Session(app, tmp_path, "s1").prompt()


def test_the_hook_needs_no_slow_library_and_does_not_wait_for_the_ledger(app, tmp_path):
    limit(app, 'scope = "all"; per = "total"; max_calls = 2')
    session = Session(app, app.inbox, "s1")
    session.call()
    with app.workspace().caught_up():
        session.call()
        done = subprocess.run(
            [sys.executable, "-X", "importtime", "-m", "tailspend", "gate"],
            input=session.event("PostToolBatch"),
            capture_output=True,
        )
    assert "2 of 2 calls" in json.loads(done.stdout)["stopReason"]
    imported = {line.split("|")[-1].strip() for line in done.stderr.decode().splitlines()}
    assert "msgspec" in imported
    assert not imported & {"duckdb", "polars", "pyarrow", "rich", "genai_prices", "fastapi"}


def test_the_printed_settings_work_anywhere_and_stop_a_run_if_tailspend_is_gone(app, tmp_path):
    limit(app, SESSION + "max_calls = 0")
    hooks = json.loads(app.run("gate", "--setup").stdout)["hooks"]
    commands = {event: entry["hooks"][0]["command"] for event, [entry] in hooks.items()}
    (tmp_path / "click.py").write_text("raise SystemExit(1)")

    def shell(command):
        given = Session(app, tmp_path).event("UserPromptSubmit")
        env = {"HOME": str(tmp_path)}
        return subprocess.run(
            command, shell=True, input=given, capture_output=True, env=env, cwd=tmp_path
        )

    assert json.loads(shell(commands["UserPromptSubmit"]).stdout)["continue"] is False
    gone = {
        event: shell(command.replace(shlex.quote(sys.executable), "/gone")).returncode
        for event, command in commands.items()
    }
    assert (gone["UserPromptSubmit"], gone["PostToolBatch"], gone["Stop"]) == (2, 2, 127)
